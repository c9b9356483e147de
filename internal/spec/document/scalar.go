package document

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// setScalar reads text as v's type. Numbers are decimal, so 010 is ten.
func setScalar(v reflect.Value, text string) error {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			v.SetBool(true)
		case "false", "no", "off":
			v.SetBool(false)
		default:
			return fmt.Errorf("must be true or false, not %s", Quote(text))
		}
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("is out of range: %s has too many digits", Quote(text))
		}
		if err != nil {
			return fmt.Errorf("must be a whole number, not %s", Quote(text))
		}
		v.SetInt(n)
	case v.CanFloat():
		f, err := strconv.ParseFloat(text, v.Type().Bits())
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Errorf("must be a number, not %s", Quote(text))
		}
		v.SetFloat(f)
	default:
		panic("document: cannot decode into " + v.Type().String())
	}
	return nil
}
