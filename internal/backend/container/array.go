package container

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// FolderPrefix starts the variables that an array has for each folder that its tasks' files share.
const FolderPrefix = "CHUTE_FOLDER_"

// arrayPrologue turns the backend's number for a task, in CHUTE_AT, into its index, and picks
// its values from the arguments. Those are, up to each "--":
//
//	FIRST-LAST       the ranges of indexes that this attempt runs
//	INDEX:NAME=TEXT  a value
//	INDEX/M:NAME=P   the path P within the folder in CHUTE_FOLDER_M
//	INDEX+M:P        a folder to make there
const arrayPrologue = `while [ "$1" != -- ]; do
  if [ "$CHUTE_AT" -ge 0 ]; then
    CHUTE_TASK_INDEX=$((${1%-*} + CHUTE_AT))
    CHUTE_AT=$((CHUTE_TASK_INDEX - ${1#*-} - 1))
  fi
  shift
done
shift
while [ "$1" != -- ]; do
  case $1 in
  "$CHUTE_TASK_INDEX":*) export "${1#*:}" ;;
  "$CHUTE_TASK_INDEX"[/+]*)
    CHUTE_AT=${1%%:*} CHUTE_VALUE=${1#*:}
    eval "CHUTE_FOLDER=\$` + FolderPrefix + `${CHUTE_AT#*[/+]}"
    case $CHUTE_AT in
    */*) export "${CHUTE_VALUE%%=*}=$CHUTE_FOLDER${CHUTE_VALUE#*=}" ;;
    *) mkdir -p "$CHUTE_FOLDER$CHUTE_VALUE" ;;
    esac ;;
  esac
  shift
done
shift
exec "$@"`

func (c *Container) joinArray(run job.Run) {
	array := run.Spec.Array
	c.Env["CHUTE_TASK_COUNT"] = strconv.Itoa(array.Count)
	if run.Spec.Agent != nil && (run.Spec.Copies() || len(array.Tasks) == 0) {
		return // The agent picks the task's index and values.
	}
	arguments := append(run.Indexes.Ranges(), "--")
	if len(array.Tasks) > 0 {
		arguments = append(arguments, c.taskValues(array.Tasks, run.Indexes.List())...)
	}
	c.prepend("CHUTE_AT="+c.platform.TaskIndex+"\n"+arrayPrologue, append(arguments, "--")...)
}

// taskFolder is the deepest folder of a bucket that holds all the tasks' inputs there, or all their outputs.
type taskFolder struct {
	api.Location
	writable bool
}

func (c *Container) taskValues(tasks []job.Task, indexes []int) (arguments []string) {
	folders, numbers := commonFolders(tasks)
	for i, folder := range folders {
		mount := c.readable
		if folder.writable {
			mount = c.writable
		}
		c.Env[FolderPrefix+strconv.Itoa(i)] = mount(folder.Location).pathOf(folder.Location)
	}
	for _, index := range indexes {
		task, prefix := tasks[index], strconv.Itoa(index)
		for _, name := range slices.Sorted(maps.Keys(task.Env)) {
			arguments = append(arguments, prefix+":"+name+"="+task.Env[name])
		}
		eachPath(task, func(name string, at api.Location, writable bool) {
			i := numbers[bucketUse{at.Bucket, writable}]
			within := func(at api.Location) string { return strings.TrimSuffix("/"+at.Name[len(folders[i].Name):], "/") }
			arguments = append(arguments, prefix+"/"+strconv.Itoa(i)+":"+name+"="+within(at))
			if dir := within(at.Folder()); writable && dir != "" {
				arguments = append(arguments, prefix+"+"+strconv.Itoa(i)+":"+dir)
			}
		})
	}
	return arguments
}

// bucketUse is what the paths of one taskFolder have in common.
type bucketUse struct {
	bucket   string
	writable bool
}

// commonFolders also returns the place of each folder in the list.
func commonFolders(tasks []job.Task) (folders []taskFolder, numbers map[bucketUse]int) {
	numbers = map[bucketUse]int{}
	for _, task := range tasks {
		eachPath(task, func(_ string, at api.Location, writable bool) {
			use := bucketUse{at.Bucket, writable}
			i, known := numbers[use]
			if !known {
				numbers[use] = len(folders)
				folders = append(folders, taskFolder{at.Folder(), writable})
				return
			}
			for folder := &folders[i].Location; !strings.HasPrefix(at.Name, folder.Name); {
				*folder = api.Location{Bucket: at.Bucket, Name: strings.TrimSuffix(folder.Name, "/")}.Folder()
			}
		})
	}
	return folders, numbers
}

func eachPath(task job.Task, visit func(name string, at api.Location, writable bool)) {
	for _, name := range slices.Sorted(maps.Keys(task.Inputs)) {
		visit(name, task.Inputs[name], false)
	}
	for _, name := range slices.Sorted(maps.Keys(task.Outputs)) {
		visit(name, task.Outputs[name], true)
	}
}
