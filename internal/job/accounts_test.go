package job

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// Any job can write an account.
func FuzzAnAccountOnlyInformsOrNamesACause(f *testing.F) {
	f.Add(`{"peakMemoryBytes":1024,"cpuSeconds":1.5}`, uint8(0))
	f.Add(`{"peakMemoryBytes":-1,"cpuSeconds":1e308,"reason":"InputMissing","message":"gone"}`, uint8(0))
	f.Add(`{"reason":"Completed","message":"fine"}`, uint8(protocol.FailureCode))
	f.Add(`{"reason":"Infrastructure","message":"503"}`, uint8(1))
	f.Add(`{"reason":"DiskFull","message":"`+strings.Repeat("é", 8000)+`"}`, uint8(protocol.FailureCode))
	f.Fuzz(func(t *testing.T, text string, code uint8) {
		var account protocol.Account
		if json.Unmarshal([]byte(text), &account) != nil {
			return
		}
		spec := testSpec()
		spec.Agent = &Agent{Bucket: "work", Copy: true}
		facts := seeingEnd(Exited(int(code)))
		without := running(spec).given(facts)
		facts.Accounts = map[int]protocol.Account{0: account}
		with := running(spec).given(facts)

		requireEqual(t, code == 0, with.State == api.Succeeded)
		if code != protocol.FailureCode {
			requireEqual(t, without.History, with.History)
		}
		if used := with.Attempts[0].Usage; used != nil && (used.PeakMemory < 0 || used.CPUSeconds < 0) {
			t.Errorf("the usage is %+v", *used)
		}
		if size := max(len(with.Message), len(with.Attempts[0].Message)); size > maxMessageSize {
			t.Errorf("a message has %d bytes", size)
		}
		var read Record
		requireEqual(t, nil, json.Unmarshal([]byte(Encode(with.Record)), &read))
		requireEqual(t, Encode(with.Record), Encode(read))
	})
}
