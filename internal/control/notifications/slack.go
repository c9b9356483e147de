package notifications

import (
	"encoding/json"
	"strings"
)

// slackEscaper covers the characters from which Slack makes mentions and links.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type slackMessage struct {
	// Text is what a phone's alert shows.
	Text     string       `json:"text"`
	Markdown bool         `json:"mrkdwn"`
	Blocks   []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

// slackBody puts each line into a plain_text block, in which Slack reads no markup. Only the headline,
// which holds no free text, is also outside one.
func slackBody(lines []string) []byte {
	message := slackMessage{Text: slackEscaper.Replace(lines[0])}
	for _, line := range lines {
		text := slackText{Type: "plain_text", Text: slackEscaper.Replace(line)}
		message.Blocks = append(message.Blocks, slackBlock{Type: "section", Text: text})
	}
	body, _ := json.Marshal(message) // Strings always encode.
	return body
}
