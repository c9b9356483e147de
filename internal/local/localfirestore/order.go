package localfirestore

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
)

// The kinds of value, in the order in which Firestore sorts them. Neither a kind
// nor its complement is 0xFF, so that byte sorts after whatever value follows.
const (
	kindUnknown byte = iota
	endOfList
	kindNull
	kindBool
	kindNaN
	kindNumber
	kindTimestamp
	kindString
	kindBytes
	kindReference
	kindGeoPoint
	kindArray
	kindMap
)

func kindOf(value *firestorepb.Value) byte {
	switch value.GetValueType().(type) {
	case *firestorepb.Value_NullValue:
		return kindNull
	case *firestorepb.Value_BooleanValue:
		return kindBool
	case *firestorepb.Value_IntegerValue, *firestorepb.Value_DoubleValue:
		if math.IsNaN(value.GetDoubleValue()) {
			return kindNaN
		}
		return kindNumber
	case *firestorepb.Value_TimestampValue:
		return kindTimestamp
	case *firestorepb.Value_StringValue:
		return kindString
	case *firestorepb.Value_BytesValue:
		return kindBytes
	case *firestorepb.Value_ReferenceValue:
		return kindReference
	case *firestorepb.Value_GeoPointValue:
		return kindGeoPoint
	case *firestorepb.Value_ArrayValue:
		return kindArray
	case *firestorepb.Value_MapValue:
		return kindMap
	}
	return kindUnknown
}

// sortKey returns bytes that sort as value does in an index field of mode m. No
// key is a prefix of another, so keys can be joined. As in Firestore, long
// values are compared by their beginnings.
func sortKey(value *firestorepb.Value, m mode) []byte {
	key := appendValue(nil, value)
	key = key[:min(len(key), 1+maxIndexedValueBytes)]
	return m.direct(key)
}

// idKey is sortKey for a document's id, which is never cut.
func idKey(id string, m mode) []byte { return m.direct(appendText([]byte{kindReference}, id)) }

// direct turns an ascending key, in place, into one for m.
func (m mode) direct(key []byte) []byte {
	if m == descending {
		for i := range key {
			key[i] = ^key[i]
		}
	}
	return key
}

// past returns a bound above every entry that starts with the whole values in key.
func past(key []byte) []byte { return slices.Concat(key, []byte{0xFF}) }

func appendValue(key []byte, value *firestorepb.Value) []byte {
	kind := kindOf(value)
	key = append(key, kind)
	switch kind {
	case kindBool:
		if value.GetBooleanValue() {
			return append(key, 1)
		}
		return append(key, 0)
	case kindNumber:
		return appendNumber(key, value)
	case kindTimestamp:
		key = appendInt(key, value.GetTimestampValue().AsTime().UnixMicro())
		if value.GetTimestampValue().GetNanos()%1000 != 0 {
			return past(key) // Only a query has such a time, which lies between two that can be stored.
		}
	case kindString:
		return appendText(key, value.GetStringValue())
	case kindBytes:
		return appendText(key, string(value.GetBytesValue()))
	case kindReference:
		return appendText(key, strings.ReplaceAll(value.GetReferenceValue(), "/", "\x00")) // Segment by segment.
	case kindGeoPoint:
		return appendFloat(appendFloat(key, value.GetGeoPointValue().GetLatitude()), value.GetGeoPointValue().GetLongitude())
	case kindArray:
		for _, element := range value.GetArrayValue().GetValues() {
			key = appendValue(key, element)
		}
		return append(key, endOfList)
	case kindMap:
		f := value.GetMapValue().GetFields()
		for _, name := range slices.Sorted(maps.Keys(f)) {
			key = appendValue(appendText(append(key, kindString), name), f[name])
		}
		return append(key, endOfList)
	}
	return key
}

// appendNumber interleaves integers and doubles: the nearest double comes
// first, then what rounding to it lost.
func appendNumber(key []byte, value *firestorepb.Value) []byte {
	nearest, lost := value.GetDoubleValue(), int64(0)
	if n := value.GetIntegerValue(); n != 0 {
		nearest = float64(n)
		if nearest == 1<<63 { // Rounded up past the largest integer.
			lost = n - math.MaxInt64 - 1
		} else {
			lost = n - int64(nearest)
		}
	}
	return binary.BigEndian.AppendUint16(appendFloat(key, nearest), uint16(lost+1<<15))
}

func appendFloat(key []byte, f float64) []byte {
	magnitude := int64(math.Float64bits(math.Abs(f)))
	if f < 0 {
		return appendInt(key, -magnitude)
	}
	return appendInt(key, magnitude)
}

func appendInt(key []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(n)^(1<<63))
}

func appendText(key []byte, text string) []byte {
	return append(append(key, strings.ReplaceAll(text, "\x00", "\x00\xFF")...), 0, 1)
}
