package cli

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/schemas"
)

// schemasDir is where the starter files' first lines send an editor.
const schemasDir = ".schemas"

//go:embed starter
var starter embed.FS

func (c *cli) initialize() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a configuration and an example to start from",
		Long: "Writes chute.yaml, a request and a file to upload, with the JSON Schemas by which an editor checks\n" +
			"and completes them. It keeps any file of yours, so run it again after an upgrade to renew the schemas.",
		Example: "  chute init\n  chute init my-pipeline",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			folder := filepath.Clean(filepath.Join(args...))
			if err := c.writeStarter(folder); err != nil {
				return refused(err)
			}
			c.stderr.Printf("\nNext:\n")
			if folder != "." {
				c.stderr.Printf("  cd %s\n", harmless(shellquote.Join(folder)))
			}
			c.stderr.table([][]string{
				{"", "chute dev", "# leave it running, and go on in a second terminal"},
				{"", "chute submit hello.job.yaml --wait", "# a job from a request"},
				{"", "chute drop sample.txt gs://chute-inbox/texts/ --wait", "# a job from an upload"},
			})
			return nil
		},
	}
}

func (c *cli) writeStarter(folder string) error {
	if err := os.MkdirAll(filepath.Join(folder, schemasDir), 0o755); err != nil {
		return err
	}
	for name, schema := range map[string][]byte{"config.schema.json": schemas.Config, "request.schema.json": schemas.Request} {
		if err := os.WriteFile(filepath.Join(folder, schemasDir, name), schema, 0o644); err != nil {
			return err
		}
	}
	return fs.WalkDir(starter, "starter", func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := starter.ReadFile(source)
		path := filepath.Join(folder, entry.Name())
		if err == nil {
			err = create(path, content)
		}
		if errors.Is(err, fs.ErrExist) {
			c.stderr.Printf("Kept your %s.\n", harmless(path))
			return nil
		} else if err == nil {
			c.stderr.Printf("Wrote %s.\n", harmless(path))
		}
		return err
	})
}

// create never replaces a file.
func create(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	closeErr := file.Close()
	return errors.Join(err, closeErr)
}
