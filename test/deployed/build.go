package deployed

import (
	"archive/zip"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/infra"
)

const framework = "github.com/GoogleCloudPlatform/functions-framework-go"

// program does what the buildpack's generated main does, but listens on loopback alone.
const program = `package main

import (
	"log"
	"os"

	"` + framework + `/funcframework"
	_ %q
)

func main() { log.Fatal(funcframework.StartHostPort("127.0.0.1", os.Getenv("PORT"))) }
`

// Package returns the path of a new source archive, as `make package` builds it.
func Package(tb testing.TB) string {
	tb.Helper()
	archive := filepath.Join(tb.TempDir(), "functions.zip")
	infra.Run(tb, infra.Repository(), nil, "go", "run", "./scripts/package", archive)
	return archive
}

// build takes the steps of Google's Go buildpack, and returns the program's path.
func build(tb testing.TB, archive string, variables map[string]string) string {
	tb.Helper()
	files, err := zip.OpenReader(archive)
	expect.NoError(tb, err)
	defer files.Close()
	source := filepath.Join(tb.TempDir(), "source")
	expect.NoError(tb, os.CopyFS(source, files))
	checkRoot(tb, source)

	// Without cgo and paths, the build finds what `make build` has compiled, though its folder is new each time.
	env := []string{"GOWORK=off", "CGO_ENABLED=0"}
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	module := strings.TrimSpace(string(infra.Run(tb, source, env, "go", "list", "-m")))
	main, binary := filepath.Join(source, "functions.local", "app"), filepath.Join(tb.TempDir(), "function")
	expect.NoError(tb, os.MkdirAll(main, 0o700))
	expect.NoError(tb, os.WriteFile(filepath.Join(main, "main.go"), fmt.Appendf(nil, program, module), 0o600))
	infra.Run(tb, source, env, "go", "mod", "tidy")
	infra.Run(tb, source, env, "go", "build", "-trimpath", "-ldflags=-w", "-buildvcs=false", "-o", binary, main)
	return binary
}

// checkRoot makes the buildpack's demands: the root holds one package, which registers functions itself.
func checkRoot(tb testing.TB, source string) {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(source, "*.go"))
	expect.NoError(tb, err)
	packages, registers := map[string]bool{}, false
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		expect.NoError(tb, err)
		packages[file.Name.Name] = true
		for _, imported := range file.Imports {
			registers = registers || imported.Path.Value == `"`+framework+`/functions"`
		}
	}
	if len(packages) != 1 || !registers {
		tb.Fatalf("the archive's root must hold one package that imports %s/functions; it has %v", framework, packages)
	}
}
