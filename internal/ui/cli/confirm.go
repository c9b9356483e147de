package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// confirm asks the user whether to do something, such as "run 40 jobs again". It returns nil only for a yes.
func (c *cli) confirm(ctx context.Context, deed string) error {
	in, isFile := c.In.(*os.File)
	if !isFile || !term.IsTerminal(int(in.Fd())) {
		return misused(fmt.Errorf("this would %s, and standard input is not a terminal to ask on; add --yes", deed))
	}
	c.stderr.Printf("This will %s. Go on? [y/N] ", deed)
	// A read of the terminal cannot be cancelled, and must not keep an interrupt from ending the command.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // The end of the input is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return refused(errors.New("not confirmed, so nothing was done"))
		}
		return nil
	}
}
