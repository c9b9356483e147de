package display

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// PlainLine returns one line of a program's output without its escape codes. Of a line that was
// drawn many times, as a progress bar is, it keeps the last drawing. Other control characters stay, for Harmless.
func PlainLine(line string) string {
	// The parser would take a stray byte for the start of a code, and drop the text after it.
	text := strings.TrimRight(ansi.Strip(strings.ToValidUTF8(line, "\uFFFD")), "\r\b")
	var kept []rune
	for _, r := range text[strings.LastIndexByte(text, '\r')+1:] {
		if r == '\b' {
			kept = kept[:max(0, len(kept)-1)]
		} else {
			kept = append(kept, r)
		}
	}
	return string(kept)
}

// Shorten drops the middle of a text with more than most characters. An error often stands at a line's end.
func Shorten(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return string(runes[:most/2]) + " … " + string(runes[len(runes)-most/2:])
}
