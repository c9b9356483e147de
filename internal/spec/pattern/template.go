package pattern

import (
	"fmt"
	"regexp"
	"strings"
)

// LiteralBraces is how a template writes two opening braces.
const LiteralBraces = `{{"{{"}}`

var placeholder = regexp.MustCompile(
	regexp.QuoteMeta(LiteralBraces) + `|\{\{\s*[^{}\s][^{}]*\}\}|\{\{\s*(?:object|match|schedule|item)\.`,
)

// Piece is a run of a template: text as written, or one variable.
type Piece struct{ Text, Variable string }

// Split reads a template such as "thumbs/{{object.stem}}.jpg".
func Split(template string) (pieces []Piece, _ error) {
	end := 0
	for _, at := range placeholder.FindAllStringIndex(template, -1) {
		pieces = append(pieces, Piece{Text: template[end:at[0]]})
		switch found := template[at[0]:at[1]]; {
		case found == LiteralBraces:
			pieces = append(pieces, Piece{Text: "{{"})
		case !strings.HasSuffix(found, "}}"):
			return nil, fmt.Errorf("%s lacks its closing }}", found)
		default:
			pieces = append(pieces, Piece{Variable: strings.TrimSpace(found[2 : len(found)-2])})
		}
		end = at[1]
	}
	return append(pieces, Piece{Text: template[end:]}), nil
}

// Fill replaces each variable once, so a value that looks like a template stays as it is.
// In a path, a folder whose whole name is an empty variable is left out.
func Fill(template string, isPath bool, valueOf func(variable string) (string, error)) (string, error) {
	pieces, err := Split(template)
	var text strings.Builder
	for i := 0; i < len(pieces) && err == nil; i++ {
		value := pieces[i].Text
		if pieces[i].Variable != "" {
			value, err = valueOf(pieces[i].Variable)
			if isPath && value == "" && strings.HasSuffix(text.String(), "/") {
				pieces[i+1].Text = strings.TrimPrefix(pieces[i+1].Text, "/")
			}
		}
		text.WriteString(value)
	}
	return text.String(), err
}

// PathExpression returns a regular expression for all that Fill can make of a path.
func PathExpression(template string, expressionOf func(variable string) string) string {
	pieces, _ := Split(template) // The configuration has been checked.
	var expression strings.Builder
	for i, piece := range pieces {
		if piece.Variable == "" {
			expression.WriteString(regexp.QuoteMeta(piece.Text))
			continue
		}
		value := "(?:" + expressionOf(piece.Variable) + ")"
		rest, isFolder := strings.CutPrefix(pieces[i+1].Text, "/")
		if isFolder && regexp.MustCompile("^"+value+"$").MatchString("") {
			value, pieces[i+1].Text = "(?:"+value+"/)?", rest
		}
		expression.WriteString(value)
	}
	return expression.String()
}
