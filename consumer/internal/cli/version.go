package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Run(a *app) error {
	build, known := debug.ReadBuildInfo()
	if !known {
		return errors.New("this binary has no build information")
	}
	_, err := fmt.Fprintln(a.Out, "ordertimeout", build.Main.Version, build.GoVersion)
	return err
}
