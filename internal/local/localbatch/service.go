package localbatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	groupName       = "group0"
	defaultPageSize = 100
	maxPageSize     = 500
)

var (
	taskName   = regexp.MustCompile(`^(.+)/taskGroups/` + groupName + `/tasks/(\d+)$`)
	taskFilter = regexp.MustCompile(`^State=([A-Z]+)$`)
)

// service is Batch's API.
type service struct {
	batchpb.UnimplementedBatchServiceServer
	*Server
}

func (s *service) CreateJob(_ context.Context, req *batchpb.CreateJobRequest) (*batchpb.Job, error) {
	if err := Validate(req); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if feature := unsupported(req); feature != "" {
		return nil, unimplemented(feature)
	}
	job := req.GetJob()
	job.Name = req.GetParent() + "/jobs/" + req.GetJobId()
	job.Uid = req.GetJobId()[:min(len(req.GetJobId()), 18)] + "-" + strings.ToLower(rand.Text()[:17])
	job.CreateTime = timestamppb.Now()
	group := job.GetTaskGroups()[0]
	group.Name, group.TaskCount = job.GetName()+"/taskGroups/"+groupName, max(group.GetTaskCount(), 1)
	job.Status = &batchpb.JobStatus{State: batchpb.JobStatus_QUEUED, TaskGroups: map[string]*batchpb.JobStatus_TaskGroupStatus{
		groupName: {Counts: map[string]int64{batchpb.TaskStatus_PENDING.String(): group.GetTaskCount()}},
	}}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.db.create(job); status.Code(err) == codes.Unknown {
		return nil, status.Errorf(codes.Unavailable, "local Batch cannot store the job: %v", err)
	} else if err != nil {
		return nil, err
	}
	// The driver changes its job, so the reply is another copy.
	reply, err := s.db.job(job.GetName())
	s.launch(job)
	return reply, err
}

func (s *service) GetJob(_ context.Context, req *batchpb.GetJobRequest) (*batchpb.Job, error) {
	return s.db.job(req.GetName())
}

func (s *service) ListJobs(_ context.Context, req *batchpb.ListJobsRequest) (*batchpb.ListJobsResponse, error) {
	if req.GetOrderBy() != "" {
		return nil, unimplemented("an order for jobs")
	}
	filter, err := parseJobFilter(req.GetFilter())
	if err != nil {
		return nil, err
	}
	size := pageSize(req.GetPageSize())
	jobs, err := s.db.jobs(req.GetParent()+"/jobs/", req.GetPageToken(), filter, size+1)
	if len(jobs) > size {
		return &batchpb.ListJobsResponse{Jobs: jobs[:size], NextPageToken: jobs[size].GetName()}, err
	}
	return &batchpb.ListJobsResponse{Jobs: jobs}, err
}

// CancelJob returns an operation that cannot be polled: read the job instead.
func (s *service) CancelJob(_ context.Context, req *batchpb.CancelJobRequest) (*longrunningpb.Operation, error) {
	s.mu.Lock()
	job := s.live[req.GetName()]
	s.mu.Unlock()
	if job != nil {
		return &longrunningpb.Operation{Name: req.GetName() + "/operations/cancel"}, job.beginCancel()
	}
	ended, err := s.db.job(req.GetName())
	if err != nil {
		return nil, err
	}
	return nil, errEnded(ended)
}

func (s *service) GetTask(_ context.Context, req *batchpb.GetTaskRequest) (*batchpb.Task, error) {
	notFound := status.Errorf(codes.NotFound, "Resource '%s' was not found", req.GetName())
	match := taskName.FindStringSubmatch(req.GetName())
	if match == nil {
		return nil, notFound
	}
	job, err := s.db.job(match[1])
	if err != nil {
		return nil, err
	}
	index, err := strconv.ParseInt(match[2], 10, 64)
	if err != nil || index >= job.GetTaskGroups()[0].GetTaskCount() {
		return nil, notFound
	}
	return s.db.task(job, index)
}

func (s *service) ListTasks(_ context.Context, req *batchpb.ListTasksRequest) (*batchpb.ListTasksResponse, error) {
	job, err := s.db.job(strings.TrimSuffix(req.GetParent(), "/taskGroups/"+groupName))
	if err != nil {
		return nil, err
	}
	filter := taskFilter.FindStringSubmatch(req.GetFilter())
	index, tokenErr := strconv.ParseInt(cmp.Or(req.GetPageToken(), "0"), 10, 64)
	if tokenErr != nil || job.GetName() == req.GetParent() || filter == nil && req.GetFilter() != "" {
		return nil, status.Error(codes.InvalidArgument, "tasks are listed by task group, with a filter of the form State=RUNNING")
	}
	reply := new(batchpb.ListTasksResponse)
	for ; index < job.GetTaskGroups()[0].GetTaskCount(); index++ {
		if len(reply.GetTasks()) == pageSize(req.GetPageSize()) {
			reply.NextPageToken = strconv.FormatInt(index, 10)
			break
		}
		task, err := s.db.task(job, index)
		if err != nil {
			return nil, err
		}
		if filter == nil || task.GetStatus().GetState().String() == filter[1] {
			// Batch promises no order, so a reader that counts on one must fail here too.
			slices.Reverse(task.GetStatus().GetStatusEvents())
			reply.Tasks = append(reply.Tasks, task)
		}
	}
	return reply, nil
}

func pageSize(asked int32) int {
	if asked <= 0 {
		return defaultPageSize
	}
	return int(min(asked, maxPageSize))
}

// unsupported names a part of a valid job that this server could only ignore.
func unsupported(req *batchpb.CreateJobRequest) string {
	group := req.GetJob().GetTaskGroups()[0]
	for _, volume := range group.GetTaskSpec().GetVolumes() {
		if volume.GetNfs() != nil {
			return "NFS volumes"
		}
	}
	runnables := group.GetTaskSpec().GetRunnables()
	if hasBarrier(group) && group.GetRequireHostsFile() {
		runnables = runnables[1:]
	}
	switch {
	case len(runnables) != 1 || runnables[0].GetContainer() == nil:
		return "runnables other than one container, which in a multi-node job may follow a barrier"
	case len(group.GetTaskEnvironments()) > 0:
		return "taskEnvironments"
	case req.GetRequestId() != "":
		return "requestId"
	}
	return ""
}

func hasBarrier(group *batchpb.TaskGroup) bool {
	return group.GetTaskSpec().GetRunnables()[0].GetBarrier() != nil
}

func unimplemented(what string) error {
	return status.Errorf(codes.Unimplemented, "local Batch does not implement %s", what)
}

func errEnded(job *batchpb.Job) error {
	return status.Errorf(codes.FailedPrecondition, "job %s is already in the state %s", job.GetName(), job.GetStatus().GetState())
}
