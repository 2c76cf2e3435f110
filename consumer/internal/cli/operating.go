package cli

// operatingCommands are for whoever is on call.
type operatingCommands struct{}
