package values

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
)

// Decode applies a decoding strategy. It leaves value as it is, and may return it.
func Decode(strategy v1.DecodingStrategy, value []byte) ([]byte, error) {
	var encodings []*base64.Encoding
	switch strategy {
	case "", v1.DecodeNone:
		return value, nil
	case v1.DecodeBase64:
		encodings = []*base64.Encoding{base64.StdEncoding}
	case v1.DecodeBase64URL:
		encodings = []*base64.Encoding{base64.URLEncoding}
	case v1.DecodeAuto:
		encodings = []*base64.Encoding{base64.StdEncoding, base64.URLEncoding}
	default:
		return nil, fmt.Errorf("the decoding strategy %q is none of None, Auto, Base64 and Base64URL", strategy)
	}
	for _, encoding := range encodings {
		if decoded, err := encoding.AppendDecode([]byte{}, value); err == nil {
			return decoded, nil
		}
	}
	if strategy == v1.DecodeAuto {
		return value, nil
	}
	// The decoder's own error tells where in the value the first odd character is.
	return nil, fmt.Errorf("the value is not valid %s", strategy)
}

func decodeAndCheck(b *budget.Budget, conversions v1.Conversions, value []byte) ([]byte, error) {
	if strategy := conversions.DecodingStrategy; strategy != "" && strategy != v1.DecodeNone {
		if err := b.Spend(decodeCost(value)); err != nil {
			return nil, err
		}
	}
	value, err := Decode(conversions.DecodingStrategy, value)
	if err == nil && conversions.NullBytePolicy == v1.NullByteFail && bytes.IndexByte(value, 0) >= 0 {
		return nil, errors.New("the value holds a NUL byte, and nullBytePolicy is Fail")
	}
	return value, err
}
