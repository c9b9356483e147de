package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/ui/display"
)

// format is the value of -o.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
	formatCSV  format = "csv"
)

func addFormat(cmd *cobra.Command) *format {
	f := new(formatText)
	cmd.Flags().VarP(f, "output", "o", "text or json")
	completeFlag(cmd, "output", formatText, formatJSON)
	return f
}

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }
func (f *format) isJSON() bool   { return *f == formatJSON }

func (f *format) Set(value string) error {
	*f = format(value)
	if *f != formatText && *f != formatJSON {
		return errors.New("must be text or json")
	}
	return nil
}

// tableFormat is the value of -o for a command whose output is a table.
type tableFormat struct{ format }

func addTableFormat(cmd *cobra.Command) *tableFormat {
	f := &tableFormat{formatText}
	cmd.Flags().VarP(f, "output", "o", "text, csv or json")
	completeFlag(cmd, "output", formatText, formatCSV, formatJSON)
	return f
}

func (f *tableFormat) Set(value string) error {
	f.format = format(value)
	if f.format != formatText && f.format != formatCSV && f.format != formatJSON {
		return errors.New("must be text, csv or json")
	}
	return nil
}

// printer writes to one stream, and keeps the first error for the end of the command.
type printer struct {
	terminal, colour bool

	mu  sync.Mutex
	to  io.Writer
	err error
}

func newPrinter(to io.Writer, env map[string]string) *printer {
	file, isFile := to.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	return &printer{to: to, terminal: terminal, colour: terminal && env["NO_COLOR"] == "" && env["TERM"] != "dumb"}
}

func (p *printer) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, err := p.to.Write(data)
	p.err = cmp.Or(p.err, err)
	return n, err
}

func (p *printer) Printf(format string, args ...any) { _, _ = fmt.Fprintf(p, format, args...) }

// printJSON writes one indented document.
func printJSON[T any](p *printer, document T) error { return encodeJSON(p, document, "  ") }

// printJSONLine writes one item of a stream.
func printJSONLine[T any](p *printer, item T) {
	if err := encodeJSON(p, item, ""); err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.err = cmp.Or(p.err, err)
	}
}

// rawInJSON matches the control characters that Go's encoder leaves as they are. They can stand only in strings.
var rawInJSON = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func encodeJSON[T any](p *printer, value T, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	escape := func(raw string) string { return fmt.Sprintf(`\u%04x`, []rune(raw)[0]) }
	p.Printf("%s", rawInJSON.ReplaceAllStringFunc(text.String(), escape))
	return nil
}

// table writes rows in aligned columns. A column is painted in all of its cells or in none.
func (p *printer) table(rows [][]string) {
	columns := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(columns, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	_ = columns.Flush() // The printer has kept the error.
}

// colour codes all have two digits, which keeps a table's columns aligned.
type colour string

const (
	plain  colour = "39"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	blue   colour = "34"
	grey   colour = "90"
)

func (p *printer) paint(c colour, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

var toneColours = map[display.Tone]colour{
	display.Waiting:   yellow,
	display.Running:   blue,
	display.Succeeded: green,
	display.Failed:    red,
	display.Cancelled: grey,
}

func (p *printer) state(state api.State) string {
	return p.paint(toneColours[display.ToneOf(state)], string(state))
}

// Short names for what nearly every line of output needs.
var harmless, clock, span = display.Harmless, display.Clock, display.Span

// cell is harmless text on one line.
func cell(text string) string { return harmless(strings.Join(strings.Fields(text), " ")) }

func (c *cli) warn(format string, args ...any) {
	c.stderr.Printf("%s %s\n", c.stderr.paint(yellow, "warning:"), harmless(fmt.Sprintf(format, args...)))
}
