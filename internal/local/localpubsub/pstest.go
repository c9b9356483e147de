package localpubsub

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"sync"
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

const (
	// retention is how long Pub/Sub keeps an unacknowledged message by default.
	retention = 7 * 24 * time.Hour
	// pstestRetention is a constant in pstest.
	pstestRetention = 10 * time.Minute
)

// extendRetention sets a subscription's own clock back, so that its messages age as slowly as in Pub/Sub.
// Ack deadlines are set and checked by that same clock, so they do not change.
func extendRetention(server *pstest.GServer, subscription string) error {
	fields := reflect.ValueOf(server).Elem()
	lock, subs := fields.FieldByName("mu"), fields.FieldByName("subs")
	if subs.Kind() != reflect.Map || !lock.IsValid() || lock.Type() != reflect.TypeFor[sync.Mutex]() {
		return fmt.Errorf("this version of %T keeps its subscriptions in unknown fields", server)
	}
	mu := (*sync.Mutex)(lock.Addr().UnsafePointer())
	mu.Lock()
	defer mu.Unlock()
	sub := subs.MapIndex(reflect.ValueOf(subscription))
	if !sub.IsValid() {
		return nil // It was deleted meanwhile.
	}
	clock := sub.Elem().FieldByName("timeNowFunc")
	if clock.Kind() != reflect.Func {
		return fmt.Errorf("this version of %T keeps a subscription's clock in an unknown field", server)
	}
	late := func() time.Time { return time.Now().Add(pstestRetention - retention) }
	reflect.NewAt(clock.Type(), clock.Addr().UnsafePointer()).Elem().Set(reflect.ValueOf(late))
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
