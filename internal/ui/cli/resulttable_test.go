package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/expect"
)

func TestEveryValueKeepsAColumnOfItsOwnAndStaysText(t *testing.T) {
	var results []remote.Result
	for i, result := range []string{
		`{"z":12345678901234567890,"state":"+x","result":null,"":" =1","=k":{"a":[1]}}`, `"\u001b[2J"`, `[-1]`, `{"z":-2e3}`,
	} {
		results = append(results, remote.Result{
			Task: &i, State: "Succeeded", Variables: map[string]string{"task": "-1+1"}, Result: json.RawMessage(result),
		})
	}
	var text strings.Builder
	expect.NoError(t, display.WriteCSV(&text, resultTable(results)))
	expect.Equal(t, "the table", text.String(), `task,env.task,state,result,z,result.state,result.result,result.,'=k
0,'-1+1,Succeeded,,12345678901234567890,'+x,,' =1,"{""a"":[1]}"
1,'-1+1,Succeeded,\x1b[2J,,,,,
2,'-1+1,Succeeded,[-1],,,,,
3,'-1+1,Succeeded,,-2e3,,,,
`)
}
