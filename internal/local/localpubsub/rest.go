package localpubsub

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
)

// REST returns a handler for the publish call of Pub/Sub's REST API, which gcloud uses. It refuses other calls.
func (s *Server) REST() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		reply, err := s.publishREST(w, r)
		if err != nil {
			writeStatus(w, status.Convert(err))
			return
		}
		_, _ = w.Write(reply) // A client that has left needs no reply.
	})
}

func (s *Server) publishREST(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	topic, isPublish := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/v1/"), ":publish")
	if r.Method != http.MethodPost || !isPublish {
		return nil, unimplemented(r.Method + " " + r.URL.Path + " over REST; use a client library")
	}
	// This leaves room for base64, so that the refusal of a large message is Pub/Sub's.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 2*maxRequestBytes))
	if err != nil {
		return nil, invalid("read the request: %v", err)
	}
	var request pubsubpb.PublishRequest
	if err := protojson.Unmarshal(body, &request); err != nil {
		return nil, invalid("Invalid JSON payload received: %v", err)
	}
	request.Topic = topic
	reply, err := publisher{&s.fake.GServer, s}.Publish(r.Context(), &request)
	if err != nil {
		return nil, err
	}
	return protojson.Marshal(reply)
}

func writeStatus(w http.ResponseWriter, failure *status.Status) {
	var body struct {
		Error struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
			Status  string `json:"status"`
		} `json:"error"`
	}
	body.Error.Code = httpStatus(failure.Code())
	body.Error.Message = failure.Message()
	body.Error.Status = code.Code(failure.Code()).String()
	w.WriteHeader(body.Error.Code)
	_ = json.NewEncoder(w).Encode(body) // A client that has left needs no reply.
}

// httpStatus gives 400 for a call that is not implemented, since gcloud would repeat it after a 501.
func httpStatus(c codes.Code) int {
	switch c {
	case codes.NotFound:
		return http.StatusNotFound
	case codes.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadRequest
	}
}
