package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// additions are the flags that add to a request.
type additions struct {
	env, labels []string
	workdir     string
	tasks       taskFlags
}

func addAdditions(cmd *cobra.Command) *additions {
	a, flags := &additions{}, cmd.Flags()
	flags.StringArrayVarP(&a.env, "env", "e", nil, "a variable, as `NAME=VALUE`; may be repeated")
	flags.StringArrayVarP(&a.labels, "label", "l", nil, "a label, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&a.workdir, "workdir", "", "start the command in a snapshot of this local `folder`")
	cobra.CheckErr(cmd.MarkFlagDirname("workdir"))
	a.tasks.addTo(cmd)
	return a
}

func (a *additions) given() bool {
	return len(a.env)+len(a.labels) > 0 || a.workdir != "" || a.tasks.given()
}

// composer completes requests, and collects what they need in the work bucket. Only upload calls a service,
// so that a fault in any request uploads nothing.
type composer struct {
	cli        *cli
	additions  *additions
	workBucket string
	now        time.Time
	tables     map[api.Location][]byte
	workdirs   []workdir
}

func (c *cli) composer(added *additions, workBucket string) *composer {
	return &composer{cli: c, additions: added, workBucket: workBucket, now: time.Now(), tables: map[api.Location][]byte{}}
}

// compose adds the flags to a request, puts snapshots in place of local folders, and checks it.
// The request's own folders are relative to base.
func (m *composer) compose(draft *request.Draft, base string) (request.Request, error) {
	env, envErr := pairs("--env", m.additions.env)
	labels, labelsErr := pairs("--label", m.additions.labels)
	if err := errors.Join(envErr, labelsErr); err != nil {
		return request.Request{}, err
	}
	archive, err := m.archiveOf(m.additions.workdir, ".")
	if err != nil {
		return request.Request{}, err
	}
	draft.Override(env, labels, archive)
	if err := m.cli.setTasks(draft, m.additions.tasks); err != nil {
		return request.Request{}, err
	}
	archives := map[string]string{}
	for _, folder := range draft.LocalFolders() {
		if archives[folder], err = m.archiveOf(folder, base); err != nil {
			return request.Request{}, err
		}
	}
	draft.ReplaceFolders(archives)
	req, err := draft.Finish()
	if err != nil || req.Rows == nil {
		return req, err
	}
	req, at, table := req.WithTable(m.workBucket, m.now)
	m.tables[at] = table
	return req, nil
}

// readFile returns the body to send for a request file, and the rows of its table if it was given one.
// A file that needs nothing added goes as it is written, so that a rejection names its lines.
func (m *composer) readFile(file string) (body []byte, rows []api.Task, err error) {
	if body, err = m.cli.readRequest(file); err != nil {
		return nil, nil, err
	}
	draft := request.ReadDraft(requestName(file), body)
	if !m.additions.given() && len(draft.LocalFolders()) == 0 {
		return body, nil, nil
	}
	req, err := m.compose(draft, filepath.Dir(file))
	return req.JSON(), req.Rows, err
}

// preview returns what the installation would make of a request file.
func (m *composer) preview(file string) (intake.Submission, error) {
	body, rows, err := m.readFile(file)
	if err != nil {
		return intake.Submission{}, err
	}
	submission := intake.Parse(requestName(file), body, "")
	submission.Request.Rows = rows
	return submission, nil
}

func (m *composer) upload(ctx context.Context, chute *remote.Client) error {
	for at, table := range m.tables {
		if err := chute.Files.Create(ctx, at, table); err != nil {
			return err
		}
	}
	for _, w := range m.workdirs {
		// Whoever may only create sends the archive again, and Cloud Storage keeps the first.
		if _, err := chute.Files.Stat(ctx, w.archive.URI); err == nil {
			continue
		}
		if err := chute.Files.Create(ctx, w.archive.URI, w.content); err != nil {
			return err
		}
	}
	return nil
}
