package localpubsub

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"time"

	"cloud.google.com/go/pubsub/v2/pstest"
)

// newFake returns a pstest server that has no listener and keeps no history.
func newFake() (*pstest.Server, error) {
	var history publishHistory
	fake := pstest.NewServerWithAddress("127.0.0.1:0", pstest.ServerReactorOption{FuncName: "Publish", Reactor: &history})
	if err := closeListener(fake); err != nil {
		return nil, err
	}
	bindErr := history.bind(&fake.GServer)
	numberErr := numberFromNow(&fake.GServer)
	return fake, errors.Join(bindErr, numberErr)
}

// numberFromNow keeps message ids unique across restarts; pstest counts from zero.
func numberFromNow(server *pstest.GServer) error {
	next := reflect.ValueOf(server).Elem().FieldByName("nextID")
	if next.Kind() != reflect.Int {
		return fmt.Errorf("this version of %T numbers its messages in an unknown field", server)
	}
	reflect.NewAt(next.Type(), next.Addr().UnsafePointer()).Elem().SetInt(time.Now().UnixMicro())
	return nil
}

// closeListener closes the unguarded listener that pstest insists on opening.
// Its services go on working when called directly.
func closeListener(fake *pstest.Server) error {
	// Closed before it serves, pstest logs an error; so wait for its greeting.
	conn, err := net.DialTimeout("tcp", fake.Addr, time.Minute)
	if err != nil {
		closeErr := fake.Close()
		return errors.Join(err, closeErr)
	}
	_, err = conn.Read(make([]byte, 1))
	connErr := conn.Close()
	closeErr := fake.Close()
	return errors.Join(err, connErr, closeErr)
}

// publishHistory empties pstest's record of every message ever published.
// pstest's own ClearMessages also drops the messages that subscribers have yet
// to receive, so this reaches for the two private fields instead.
type publishHistory struct{ list, byID reflect.Value }

func (h *publishHistory) bind(server *pstest.GServer) error {
	fields := reflect.ValueOf(server).Elem()
	list, byID := fields.FieldByName("msgs"), fields.FieldByName("msgsByID")
	if list.Kind() != reflect.Slice || byID.Kind() != reflect.Map {
		return fmt.Errorf("this version of %T keeps its message history in unknown fields", server)
	}
	h.list = reflect.NewAt(list.Type(), list.Addr().UnsafePointer()).Elem()
	h.byID = reflect.NewAt(byID.Type(), byID.Addr().UnsafePointer()).Elem()
	return nil
}

// React runs before each publish, under pstest's lock.
func (h *publishHistory) React(any) (handled bool, reply any, err error) {
	h.list.SetZero()
	h.byID.Clear()
	return false, nil, nil
}
