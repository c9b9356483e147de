package api

// DefaultStep names the one step of a pipeline that has `each` and no `steps`.
const DefaultStep = "main"

// Each gives a pipeline its items. It has one of rows, files and values.
type Each struct {
	// A CSV or TSV file, or an Illumina sample sheet. Each row is an item, whose values are its columns.
	Rows string `json:"rows,omitempty"`
	// A glob such as gs://acme-in/{sample:*}.fq. Each object is an item, with the captures and uri, name, base and stem.
	Files string `json:"files,omitempty"`
	// Each is an item, with the one value `value`.
	Values []string `json:"values,omitempty"`
	// The value that identifies an item. The default is the first column, or a file's path from the glob's folder.
	Key string `json:"key,omitempty"`
}

// Step is a request that a pipeline runs for each item. What it leaves out is the pipeline's.
type Step struct {
	Request
	// The steps that must succeed first, for the same item.
	Needs []string `json:"needs,omitempty"`
	// Runs one job for all the items, after every job of the steps that it needs. CHUTE_ITEMS names a file of the items.
	Once bool `json:"once,omitempty"`
}

// StepCounts is the progress of one step of a pipeline.
type StepCounts struct {
	// Count is the number of the step's jobs. Those that are in no other count wait, or were never made if the pipeline has ended.
	Count int `json:"count"`
	Counts
	Cancelled int `json:"cancelled,omitempty"`
	// Earlier is how many of those that succeeded did so before the pipeline was resumed.
	Earlier int `json:"earlier,omitempty"`
}

// Ended returns how many of the step's jobs have ended.
func (c StepCounts) Ended() int { return c.Succeeded + c.Failed + c.Cancelled }

// StepFailure is a job of a pipeline that did not succeed, other than for want of another.
type StepFailure struct {
	JobID   string `json:"jobId"`
	Step    string `json:"step"`
	Item    string `json:"item,omitempty"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// StepJobID returns the id of the job that runs a step for an item. The item is empty for a step that runs once.
func StepJobID(pipeline, step, item string) string { return JobID(step, pipeline+"\n"+item) }
