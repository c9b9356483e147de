package cli

import (
	"io"
	"os"

	"github.com/chutejobs/chute/internal/spec/request"
)

func requestName(file string) string {
	if file == "-" {
		return "stdin"
	}
	return file
}

func (c *cli) readRequest(file string) ([]byte, error) { return c.readFile(file, request.MaxSize) }

// readFile reads one byte past the limit, which is enough to refuse the file.
func (c *cli) readFile(file string, limit int64) ([]byte, error) {
	in := c.In
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return nil, refused(err)
		}
		defer opened.Close()
		in = opened
	}
	body, err := io.ReadAll(io.LimitReader(in, limit+1))
	if err != nil {
		return nil, refused(err)
	}
	return body, nil
}
