package bucketcopy

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/internal/backend/container"
)

// The container's first script picks a task's own paths from its arguments, which package container lays out.
var (
	indexRange = regexp.MustCompile(`^(\d+)-(\d+)$`)
	taskPath   = regexp.MustCompile(`(?s)^(\d+)/(\d+):([^=]+)=(.*)$`)
)

// TaskFile knows which paths each task of an array will have in its variables.
// Without it, each task would be given a copy of all the others' files.
type TaskFile struct {
	// Shared has the variables that point at what every task needs.
	Shared map[string]string
	// own has each task's further variables, by its position in the backend's job.
	own []map[string]string
}

// ReadTaskFile reads a container's variables and arguments. If they are not a task file's, all variables are shared.
func ReadTaskFile(env map[string]string, arguments []string, tasks int) TaskFile {
	file := TaskFile{Shared: maps.Clone(env)}
	end := slices.Index(arguments, "--")
	if end < 0 {
		return file
	}
	byIndex := map[string]map[string]string{}
	for _, index := range indexes(arguments[:end], tasks) {
		byIndex[index] = map[string]string{}
		file.own = append(file.own, byIndex[index])
	}
	for _, argument := range arguments[end+1:] {
		if argument == "--" {
			break
		}
		match := taskPath.FindStringSubmatch(argument)
		if match == nil || byIndex[match[1]] == nil {
			continue
		}
		index, folder, name, path := match[1], container.FolderPrefix+match[2], match[3], match[4]
		byIndex[index][name] = env[folder] + path
	}
	if len(file.own) > 0 {
		maps.DeleteFunc(file.Shared, func(name, _ string) bool { return strings.HasPrefix(name, container.FolderPrefix) })
	}
	return file
}

// indexes returns the first indexes of the ranges among the arguments.
func indexes(arguments []string, most int) (all []string) {
	for _, argument := range arguments {
		match := indexRange.FindStringSubmatch(argument)
		if match == nil {
			continue
		}
		first, _ := strconv.Atoi(match[1]) // They are digits.
		last, _ := strconv.Atoi(match[2])
		for index := first; index <= last && len(all) < most; index++ {
			all = append(all, strconv.Itoa(index))
		}
	}
	return all
}

// Own returns the variables that only the task at this position has.
func (f TaskFile) Own(position int) map[string]string {
	if position >= len(f.own) {
		return nil
	}
	return f.own[position]
}
