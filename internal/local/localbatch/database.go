package localbatch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"go.etcd.io/bbolt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/chutejobs/chute/internal/local/boltfile"
)

// A job's status is kept apart from the job, which is large and never changes.
// A task is stored only once it has left PENDING.
var (
	jobsBucket     = []byte("jobs")
	statusesBucket = []byte("statuses")
	tasksBucket    = []byte("tasks")
)

type database struct{ bolt *bbolt.DB }

func openDatabase(path string) (*database, error) {
	bolt, err := boltfile.Open(path, boltfile.Contents{
		Check:     checkValue,
		IfDeleted: "jobs that were running end as Lost, and all records and buckets are kept",
	})
	if err != nil {
		return nil, err
	}
	err = bolt.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{jobsBucket, statusesBucket, tasksBucket} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		closeErr := bolt.Close()
		return nil, errors.Join(err, closeErr)
	}
	return &database{bolt}, nil
}

func checkValue(bucket, value []byte) error {
	switch {
	case bytes.Equal(bucket, jobsBucket):
		var job batchpb.Job
		if err := proto.Unmarshal(value, &job); err != nil {
			return err
		}
		if job.GetStatus() == nil || len(job.GetTaskGroups()) == 0 {
			return errors.New("it is not a whole job")
		}
		return nil
	case bytes.Equal(bucket, statusesBucket):
		return proto.Unmarshal(value, new(batchpb.JobStatus))
	default:
		return proto.Unmarshal(value, new(batchpb.Task))
	}
}

func (d *database) close() error { return d.bolt.Close() }

func put(tx *bbolt.Tx, bucket []byte, key string, value proto.Message) error {
	data, err := proto.Marshal(value)
	if err != nil {
		return err
	}
	return tx.Bucket(bucket).Put([]byte(key), data)
}

func (d *database) create(job *batchpb.Job) error {
	return d.bolt.Update(func(tx *bbolt.Tx) error {
		if tx.Bucket(jobsBucket).Get([]byte(job.GetName())) != nil {
			return status.Errorf(codes.AlreadyExists, "Resource '%s' already exists", job.GetName())
		}
		if err := put(tx, jobsBucket, job.GetName(), job); err != nil {
			return err
		}
		return put(tx, statusesBucket, job.GetName(), job.GetStatus())
	})
}

// save stores a job's status, and those of its tasks that have changed.
func (d *database) save(job *batchpb.Job, tasks ...*batchpb.Task) error {
	return d.bolt.Update(func(tx *bbolt.Tx) error {
		for _, task := range tasks {
			if err := put(tx, tasksBucket, task.GetName(), task); err != nil {
				return err
			}
		}
		return put(tx, statusesBucket, job.GetName(), job.GetStatus())
	})
}

func readJob(tx *bbolt.Tx, name []byte) (*batchpb.Job, error) {
	data := tx.Bucket(jobsBucket).Get(name)
	if data == nil {
		return nil, status.Errorf(codes.NotFound, "Resource '%s' was not found", name)
	}
	job := new(batchpb.Job)
	if err := proto.Unmarshal(data, job); err != nil {
		return nil, err
	}
	return job, proto.Unmarshal(tx.Bucket(statusesBucket).Get(name), job.GetStatus())
}

func (d *database) job(name string) (job *batchpb.Job, err error) {
	err = d.bolt.View(func(tx *bbolt.Tx) error {
		job, err = readJob(tx, []byte(name))
		return err
	})
	return job, err
}

// jobs returns up to limit jobs whose names have the prefix and that the filter selects, starting at the name from.
func (d *database) jobs(prefix, from string, filter jobFilter, limit int) (jobs []*batchpb.Job, err error) {
	err = d.bolt.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(jobsBucket).Cursor()
		name, _ := cursor.Seek([]byte(max(prefix, from)))
		for ; bytes.HasPrefix(name, []byte(prefix)) && len(jobs) < limit; name, _ = cursor.Next() {
			job, err := readJob(tx, name)
			if err != nil {
				return err
			}
			if filter.selects(job) {
				jobs = append(jobs, job)
			}
		}
		return nil
	})
	return jobs, err
}

// unfinished returns the jobs that have not ended, oldest first.
func (d *database) unfinished() (jobs []*batchpb.Job, err error) {
	err = d.bolt.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(statusesBucket).ForEach(func(name, data []byte) error {
			var stored batchpb.JobStatus
			if err := proto.Unmarshal(data, &stored); err != nil || hasEnded(stored.GetState()) {
				return err
			}
			job, err := readJob(tx, name)
			jobs = append(jobs, job)
			return err
		})
	})
	slices.SortFunc(jobs, func(a, b *batchpb.Job) int { return a.GetCreateTime().AsTime().Compare(b.GetCreateTime().AsTime()) })
	return jobs, err
}

func (d *database) task(job *batchpb.Job, index int64) (*batchpb.Task, error) {
	task := &batchpb.Task{
		Name:   fmt.Sprintf("%s/tasks/%d", job.GetTaskGroups()[0].GetName(), index),
		Status: &batchpb.TaskStatus{State: batchpb.TaskStatus_PENDING},
	}
	return task, d.bolt.View(func(tx *bbolt.Tx) error {
		if data := tx.Bucket(tasksBucket).Get([]byte(task.GetName())); data != nil {
			return proto.Unmarshal(data, task)
		}
		return nil
	})
}
