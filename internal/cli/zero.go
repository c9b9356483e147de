package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"
)

// refuseZero makes a flag, whose variable is zero while it is left out, refuse a typed zero or less.
func refuseZero(flags *pflag.FlagSet, name string) {
	flag := flags.Lookup(name)
	flag.Value, flag.DefValue = aboveZero{Value: flag.Value, zero: flag.DefValue}, ""
}

type aboveZero struct {
	pflag.Value
	zero string
}

func (v aboveZero) Set(text string) error {
	if err := v.Value.Set(text); err != nil {
		return err
	}
	if parsed := v.String(); parsed == v.zero || strings.HasPrefix(parsed, "-") {
		return errors.New("must be more than zero; leave the flag out for its default")
	}
	return nil
}
