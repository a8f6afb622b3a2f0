// Package pfx reads PKCS#12 archives (RFC 7292) in any layout that OpenSSL does.
//
// go-pkcs12, which writes Inlay's archives, reads at most two parts, and puts no limit on the iteration count of a key inside an encrypted one.
package pfx

import (
	"errors"
	"slices"
)

const (
	oidData          = "1.2.840.113549.1.7.1"
	oidEncryptedData = "1.2.840.113549.1.7.6"

	oidKeyBag          = "1.2.840.113549.1.12.10.1.1"
	oidShroudedKeyBag  = "1.2.840.113549.1.12.10.1.2"
	oidCertificateBag  = "1.2.840.113549.1.12.10.1.3"
	oidSafeContentsBag = "1.2.840.113549.1.12.10.1.6"
	oidX509Certificate = "1.2.840.113549.1.9.22.1"

	maxParts = 64
	// minKeyIterations is what a key inside an encrypted part may always take. Java's default is a tenth of it.
	minKeyIterations = 100_000
)

// These are all the errors, so none quotes the archive.
var (
	ErrMalformed  = errors.New("the input is not a PKCS#12 archive")
	ErrPassword   = errors.New("the password is wrong")
	ErrAlgorithm  = errors.New("the archive uses an algorithm that is not supported; export it again with openssl")
	ErrKeyCount   = errors.New("the archive must hold exactly one private key")
	ErrIterations = errors.New("the key's iteration count is far above that of the rest of the archive; export it again with openssl")
)

// Archive is parsed, but not yet decrypted.
type Archive struct {
	// signed is what the MAC covers.
	signed []byte
	mac    element
	parts  []element
}

// Parse derives no key.
func Parse(data []byte) (*Archive, error) {
	outer := parse(data)
	if outer.tag != tagSequence || outer.at(0).count() != 3 || outer.at(1).kind() != oidData {
		return nil, ErrMalformed
	}
	archive := &Archive{signed: outer.at(1, 1, 0).octets(), mac: outer.at(2)}
	for part := range parse(archive.signed).children {
		if kind := part.kind(); kind != oidData && kind != oidEncryptedData || len(archive.parts) == maxParts {
			return nil, ErrMalformed
		}
		archive.parts = append(archive.parts, part)
	}
	if len(archive.parts) == 0 {
		return nil, ErrMalformed
	}
	return archive, nil
}

// Iterations bounds the sum of the iteration counts that Certificates meets, and the count that Key meets beyond those.
func (a *Archive) Iterations() (parts, key int64) {
	parts = int64(macIterations(a.mac))
	var plain []element
	for _, part := range a.parts {
		if part.kind() == oidEncryptedData {
			parts += int64(cipherIterations(part.at(1, 0, 1, 1)))
		} else {
			plain, _ = appendBags(plain, parse(part.at(1, 0).octets()), 0)
		}
	}
	if index := slices.IndexFunc(plain, isKey); index >= 0 {
		return parts, int64(cipherIterations(plain[index].at(1, 0, 0)))
	}
	return parts, max(parts, minKeyIterations)
}

// Certificates gives the DER of each certificate, in the archive's order.
func (a *Archive) Certificates(text string) (certificates [][]byte, _ error) {
	bags, _, err := a.open(text)
	for _, bag := range bags {
		if value := bag.at(1, 0); bag.kind() == oidCertificateBag && value.kind() == oidX509Certificate {
			certificates = append(certificates, value.at(1, 0).octets())
		}
	}
	return certificates, err
}

// Key gives the private key in PKCS#8.
func (a *Archive) Key(text string) ([]byte, error) {
	bags, password, err := a.open(text)
	if err != nil {
		return nil, err
	}
	if bags = slices.DeleteFunc(bags, func(bag element) bool { return !isKey(bag) }); len(bags) != 1 {
		return nil, ErrKeyCount
	}
	if bags[0].kind() == oidKeyBag {
		return bags[0].at(1).content, nil
	}
	shrouded := bags[0].at(1, 0)
	if _, allowed := a.Iterations(); int64(cipherIterations(shrouded.at(0))) > allowed {
		return nil, ErrIterations
	}
	return decrypt(shrouded.at(0), shrouded.at(1).octets(), password)
}

func isKey(bag element) bool { return bag.kind() == oidKeyBag || bag.kind() == oidShroudedKeyBag }

// open checks the MAC, if there is one, and decrypts the parts.
func (a *Archive) open(text string) (bags []element, password password, err error) {
	password = newPassword(text)
	if a.mac.tag != 0 {
		if err = checkMAC(a.mac, a.signed, password); errors.Is(err, ErrPassword) && text == "" {
			// Some programs take an empty password for no bytes, and others for a terminator alone.
			password.utf16 = nil
			err = checkMAC(a.mac, a.signed, password)
		}
	}
	for _, part := range a.parts {
		var content []byte
		switch {
		case err != nil:
		case part.kind() == oidData:
			content = part.at(1, 0).octets()
		default:
			content, err = decrypt(part.at(1, 0, 1, 1), part.at(1, 0, 1, 2).octets(), password)
		}
		if err == nil {
			bags, err = appendBags(bags, parse(content), 0)
		}
	}
	return bags, password, err
}

func appendBags(bags []element, list element, depth int) (_ []element, err error) {
	if list.tag != tagSequence || depth > maxDepth {
		return nil, ErrMalformed
	}
	for bag := range list.children {
		switch bag.kind() {
		case "":
			return nil, ErrMalformed
		case oidSafeContentsBag:
			if bags, err = appendBags(bags, bag.at(1, 0), depth+1); err != nil {
				return nil, err
			}
		default:
			bags = append(bags, bag)
		}
	}
	return bags, nil
}
