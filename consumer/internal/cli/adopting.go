package cli

// adoptingCommands are for a shop that is starting to use ordertimeout.
type adoptingCommands struct{}
