package pfx

import (
	"crypto/x509"
	"math"
)

const (
	tagInteger  = 0x02
	tagSequence = 0x30
	constructed = 0x20

	maxDepth = 24
)

// element is a BER value. encoding/asn1 reads only DER, and NSS and Bouncy Castle write lengths and strings in pieces.
// What is missing or malformed is the zero element, so a reader need check only the values that it uses.
type element struct {
	tag     byte
	content []byte
}

// parse reads the first element of data.
func parse(data []byte) element {
	first, _ := cut(data, 0)
	return first
}

func cut(data []byte, depth int) (first element, rest []byte) {
	if len(data) < 2 || data[0] == 0 || depth > maxDepth {
		return element{}, nil
	}
	tag, length, data := data[0], int64(data[1]), data[2:]
	switch size := int(length & 0x7f); {
	case length == 0x80:
		// The content runs up to two zeros.
		for rest = data; len(rest) >= 2; _, rest = cut(rest, depth+1) {
			if rest[0] == 0 && rest[1] == 0 {
				return element{tag, data[:len(data)-len(rest)]}, rest[2:]
			}
		}
		return element{}, nil
	case length > 0x80 && size <= len(data):
		length, data = unsigned(data[:size]), data[size:]
	}
	if length > int64(len(data)) {
		return element{}, nil
	}
	return element{tag, data[:length]}, data[length:]
}

// unsigned stops growing at the greatest int32.
func unsigned(digits []byte) (number int64) {
	for _, digit := range digits {
		number = min(number<<8|int64(digit), math.MaxInt32)
	}
	return number
}

// children ends with a zero element if the content is malformed.
func (e element) children(yield func(element) bool) {
	for rest := e.content; e.tag&constructed != 0 && len(rest) > 0; {
		var child element
		if child, rest = cut(rest, 0); !yield(child) {
			return
		}
	}
}

// at follows a path of indexes.
func (e element) at(path ...int) element {
	for _, index := range path {
		parent := e
		e = element{}
		for child := range parent.children {
			if index--; index < 0 {
				e = child
				break
			}
		}
	}
	return e
}

// octets joins the pieces of a string.
func (e element) octets() []byte { return e.appendOctets(nil, 0) }

func (e element) appendOctets(joined []byte, depth int) []byte {
	if e.tag&constructed == 0 {
		return append(joined, e.content...)
	}
	for piece := range e.children {
		if depth < maxDepth {
			joined = piece.appendOctets(joined, depth+1)
		}
	}
	return joined
}

// count is a positive integer, and 1 if it is missing.
func (e element) count() int { return int(max(unsigned(e.content), 1)) }

// kind is the object identifier with which a sequence starts.
func (e element) kind() string {
	const longest = 32
	var id x509.OID
	if content := e.at(0).content; len(content) > longest || id.UnmarshalBinary(content) != nil {
		return ""
	}
	return id.String()
}
