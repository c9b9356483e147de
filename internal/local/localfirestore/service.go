package localfirestore

import (
	"context"
	"errors"
	"io"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const entriesPerBilledRead = 1000

var errReadOptions = unimplemented("transactions, reads of the past or query explanations")

// service is Firestore's gRPC API. It sends replies only after its snapshot has
// closed, so that a slow client cannot hold up writers.
type service struct {
	firestorepb.UnimplementedFirestoreServer
	db *database
}

func (s *service) GetDocument(_ context.Context, req *firestorepb.GetDocumentRequest) (*firestorepb.Document, error) {
	if req.GetConsistencySelector() != nil {
		return nil, errReadOptions
	}
	replies, err := s.lookUp(databaseOf(req.GetName()), []string{req.GetName()}, req.GetMask())
	if err != nil {
		return nil, err
	}
	if replies[0].GetFound() == nil {
		return nil, status.Errorf(codes.NotFound, "document %q not found", req.GetName())
	}
	return replies[0].GetFound(), nil
}

func (s *service) BatchGetDocuments(
	req *firestorepb.BatchGetDocumentsRequest,
	stream firestorepb.Firestore_BatchGetDocumentsServer,
) error {
	if req.GetConsistencySelector() != nil {
		return errReadOptions
	}
	if err := checkRequestSize(req); err != nil {
		return err
	}
	replies, err := s.lookUp(req.GetDatabase(), req.GetDocuments(), req.GetMask())
	if err != nil {
		return err
	}
	return sendAll(stream.Send, replies)
}

// Listen refuses each target as Firestore does, by removing it with a cause. A stream that
// only ends with an error is one that some of Google's clients open again, and never report.
func (*service) Listen(stream firestorepb.Firestore_ListenServer) error {
	for {
		req, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if req.GetAddTarget() == nil {
			continue
		}
		refusal := &firestorepb.ListenResponse_TargetChange{TargetChange: &firestorepb.TargetChange{
			TargetChangeType: firestorepb.TargetChange_REMOVE,
			TargetIds:        []int32{req.GetAddTarget().GetTargetId()},
			Cause:            status.Convert(unimplemented("listeners")).Proto(),
		}}
		if err := stream.Send(&firestorepb.ListenResponse{ResponseType: refusal}); err != nil {
			return err
		}
	}
}

// lookUp answers once for each distinct name.
func (s *service) lookUp(
	database string, names []string, mask *firestorepb.DocumentMask,
) ([]*firestorepb.BatchGetDocumentsResponse, error) {
	paths, err := parseMask(mask)
	if err != nil {
		return nil, err
	}
	var replies []*firestorepb.BatchGetDocumentsResponse
	err = s.db.view(func(t tables) error {
		readTime, seen := t.readTime(), map[string]bool{}
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name] = true
			if err := checkDocumentName(database, name); err != nil {
				return err
			}
			doc, err := t.document(name)
			if err != nil {
				return err
			}
			reply := &firestorepb.BatchGetDocumentsResponse{ReadTime: readTime}
			if doc == nil {
				reply.Result = &firestorepb.BatchGetDocumentsResponse_Missing{Missing: name}
			} else {
				reply.Result = &firestorepb.BatchGetDocumentsResponse_Found{Found: project(doc, paths)}
			}
			replies = append(replies, reply)
		}
		s.db.reads.Add(int64(len(replies)))
		return nil
	})
	return replies, err
}

func (s *service) Commit(_ context.Context, req *firestorepb.CommitRequest) (*firestorepb.CommitResponse, error) {
	if len(req.GetTransaction()) > 0 {
		return nil, unimplemented("transactions")
	}
	if err := checkRequestSize(req); err != nil {
		return nil, err
	}
	writes := make([]write, len(req.GetWrites()))
	for i, w := range req.GetWrites() {
		var err error
		if writes[i], err = parseWrite(req.GetDatabase(), w); err != nil {
			return nil, err
		}
	}
	return s.db.commit(writes)
}

func (s *service) RunQuery(req *firestorepb.RunQueryRequest, stream firestorepb.Firestore_RunQueryServer) error {
	if req.GetConsistencySelector() != nil || req.GetExplainOptions() != nil {
		return errReadOptions
	}
	p, err := s.db.schema.plan(req.GetParent(), req.GetStructuredQuery())
	if err != nil {
		return err
	}
	var replies []*firestorepb.RunQueryResponse
	err = s.db.view(func(t tables) error {
		readTime := t.readTime()
		ids, skipped := p.run(t.entries)
		s.db.reads.Add(int64(max(1, skipped+len(ids))))
		if skipped > 0 || len(ids) == 0 {
			replies = append(replies, &firestorepb.RunQueryResponse{ReadTime: readTime, SkippedResults: int32(skipped)})
		}
		for _, id := range ids {
			doc, err := t.document(p.collection + "/" + string(id))
			if err != nil {
				return err
			}
			replies = append(replies, &firestorepb.RunQueryResponse{ReadTime: readTime, Document: project(doc, p.selected)})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return sendAll(stream.Send, replies)
}

func (s *service) RunAggregationQuery(
	req *firestorepb.RunAggregationQueryRequest,
	stream firestorepb.Firestore_RunAggregationQueryServer,
) error {
	if req.GetConsistencySelector() != nil || req.GetExplainOptions() != nil {
		return errReadOptions
	}
	a, err := s.db.schema.planAggregation(req.GetParent(), req.GetStructuredAggregationQuery())
	if err != nil {
		return err
	}
	var reply firestorepb.RunAggregationQueryResponse
	err = s.db.view(func(t tables) (err error) {
		ids, skipped := a.run(t.entries)
		s.db.reads.Add(int64(max(1, (skipped+len(ids)+entriesPerBilledRead-1)/entriesPerBilledRead)))
		reply.ReadTime = t.readTime()
		reply.Result, err = a.result(t, ids)
		return err
	})
	if err != nil {
		return err
	}
	return stream.Send(&reply)
}

func checkRequestSize(req proto.Message) error {
	if size := proto.Size(req); size > maxRequestBytes {
		return invalid("the request has %d bytes; the limit is %d", size, maxRequestBytes)
	}
	return nil
}

func sendAll[T any](send func(T) error, replies []T) error {
	for _, reply := range replies {
		if err := send(reply); err != nil {
			return err
		}
	}
	return nil
}
