package template

import (
	"encoding/asn1"
	"encoding/base64"
	"math"
	"math/big"
	"reflect"
)

func addCryptoPredictions(add func(string, func(call) cost)) {
	add("bcrypt htpasswd", func(call) cost { return cost{crypto: 100} })
	add("derivePassword", func(call) cost { return cost{crypto: 500} })
	add("genPrivateKey", func(c call) cost {
		// One such key can take seconds, so a template gets no second one.
		switch c.text(0) {
		case "dsa":
			return cost{crypto: maxCrypto}
		case "rsa", "":
			return cost{crypto: 600}
		}
		return cost{crypto: 1}
	})
	add("genCA genSelfSignedCert genSignedCert", func(c call) cost { return cost{crypto: 120 + keyUnits(c)} })
	add("genCAWithKey genSelfSignedCertWithKey genSignedCertWithKey rsaDecrypt", func(c call) cost {
		return cost{crypto: 1 + keyUnits(c)}
	})
	add("buildCustomCert", func(c call) cost {
		key, _ := base64.StdEncoding.DecodeString(c.text(1))
		return cost{crypto: 1 + keyUnits(call{arguments: []any{string(key)}}), memory: c.bytes}
	})
	add("jwkPublicKeyPem jwkPrivateKeyPem", func(c call) cost { return cost{crypto: 1 + c.bytes*c.bytes/4e6} })
	add(`pemToPkcs12 pemToPkcs12Pass fullPemToPkcs12 fullPemToPkcs12Pass pemTruststoreToPKCS12 pemTruststoreToPKCS12Pass`,
		func(c call) cost { return cost{steps: c.bytes / 2, crypto: 4 + keyUnits(c)} })
	add("filterPEM filterCertChain certSANs", func(c call) cost { return cost{steps: c.bytes / 4} })
	add("pkcs12key pkcs12keyPass pkcs12cert pkcs12certPass", func(c call) cost {
		const iterationsPerUnit = 1000
		archive := []byte(c.text(len(c.arguments) - 1))
		price := cost{steps: c.bytes / 2, crypto: 2}
		// Anything else is refused unread, and may look like a count by chance.
		if _, ok := archiveParts(archive); ok {
			price.crypto += iterationsIn(archive, 0) / iterationsPerUnit
		}
		return price
	})
}

// keyUnits prices the use of the private keys among the arguments. The time of
// RSA grows with the cube of a key's size.
func keyUnits(c call) float64 {
	const rsa2048Bytes = 1200
	var units float64
	for _, argument := range c.arguments {
		text, _ := argument.(string)
		if value := reflect.ValueOf(argument); value.Kind() == reflect.Struct {
			text = value.FieldByName("Key").String()
		}
		for _, block := range pemBlocks(text) {
			if isPrivateKey(block) {
				units += 2 * math.Pow(float64(len(block.Bytes))/rsa2048Bytes, 3)
			}
		}
	}
	return units
}

// iterationsIn sums the iteration counts that a PKCS#12 archive shows. Each is
// an integer after a salt.
func iterationsIn(der []byte, depth int) float64 {
	const deepest = 24
	var total float64
	afterSalt := false
	for len(der) > 0 && depth < deepest {
		var element asn1.RawValue
		var err error
		if der, err = asn1.Unmarshal(der, &element); err != nil {
			break
		}
		switch {
		case element.Tag == asn1.TagInteger && afterSalt:
			count, _ := new(big.Int).SetBytes(element.Bytes).Float64()
			total += count
		case element.IsCompound, element.Tag == asn1.TagOctetString && isOneSequence(element.Bytes):
			total += iterationsIn(element.Bytes, depth+1)
		}
		afterSalt = element.Tag == asn1.TagOctetString
	}
	return total
}

func isOneSequence(der []byte) bool {
	var element asn1.RawValue
	return decodes(der, &element) && element.Tag == asn1.TagSequence
}
