package localfirestore

import (
	"cmp"
	"maps"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// write is one checked write of a commit.
type write struct {
	name   string
	delete bool
	fields fields
	// mask lists the fields to change. If it is nil, the document is replaced.
	mask         []fieldPath
	precondition *firestorepb.Precondition
}

func parseWrite(database string, w *firestorepb.Write) (write, error) {
	if w.GetTransform() != nil || len(w.GetUpdateTransforms()) > 0 {
		return write{}, unimplemented("field transforms, such as increments and server timestamps")
	}
	if w.GetCurrentDocument().GetUpdateTime().GetNanos()%1000 != 0 {
		return write{}, invalid("a precondition's update time must be in whole microseconds")
	}
	mask, err := parseMask(w.GetUpdateMask())
	parsed := write{
		name:         cmp.Or(w.GetUpdate().GetName(), w.GetDelete()),
		delete:       w.GetUpdate() == nil,
		fields:       w.GetUpdate().GetFields(),
		mask:         mask,
		precondition: w.GetCurrentDocument(),
	}
	if err := cmp.Or(err, checkDocumentName(database, parsed.name), checkFields(parsed.fields, 1)); err != nil {
		return write{}, err
	}
	for _, value := range parsed.fields {
		truncateTimes(value)
	}
	return parsed, nil
}

// apply returns what w makes of old, which is old itself if nothing changes.
// A nil document is a missing one.
func (w write) apply(old *firestorepb.Document, now *timestamppb.Timestamp) (*firestorepb.Document, error) {
	if err := w.checkPrecondition(old); err != nil || w.delete {
		return nil, err
	}
	doc := &firestorepb.Document{Name: w.name, Fields: w.fields, CreateTime: cmp.Or(old.GetCreateTime(), now), UpdateTime: now}
	if w.mask != nil {
		doc.Fields = overlay(old.GetFields(), w.fields, w.mask)
	}
	equal := func(a, b *firestorepb.Value) bool { return proto.Equal(a, b) }
	if old != nil && maps.EqualFunc(old.GetFields(), doc.GetFields(), equal) {
		return old, nil
	}
	if size := documentSize(doc); size > maxDocumentBytes {
		return nil, invalid("document %q has %d bytes; the limit is %d", w.name, size, maxDocumentBytes)
	}
	return doc, nil
}

func (w write) checkPrecondition(old *firestorepb.Document) error {
	switch condition := w.precondition.GetConditionType().(type) {
	case *firestorepb.Precondition_Exists:
		if condition.Exists && old == nil {
			return status.Errorf(codes.NotFound, "no document to update: %s", w.name)
		}
		if !condition.Exists && old != nil {
			return status.Errorf(codes.AlreadyExists, "document already exists: %s", w.name)
		}
	case *firestorepb.Precondition_UpdateTime:
		if !proto.Equal(old.GetUpdateTime(), condition.UpdateTime) {
			return status.Errorf(codes.FailedPrecondition,
				"the stored version (%d) of %s does not match the required base version (%d)",
				old.GetUpdateTime().AsTime().UnixMicro(), w.name, condition.UpdateTime.AsTime().UnixMicro())
		}
	}
	return nil
}
