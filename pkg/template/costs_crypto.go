package template

import (
	"encoding/base64"
	"math"
	"reflect"

	"inlay.dev/inlay/internal/pfx"
)

func addCryptoPredictions(add func(string, func(call) cost)) {
	add("bcrypt htpasswd", func(c call) cost {
		if len(c.arguments) == 3 && c.text(2) == htpasswdSHA {
			return cost{}
		}
		return cost{crypto: 100}
	})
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
	add("pkcs12key pkcs12keyPass", func(c call) cost { return archiveCost(c, true) })
	add("pkcs12cert pkcs12certPass", func(c call) cost { return archiveCost(c, false) })
}

func archiveCost(c call, withKey bool) cost {
	const iterationsPerUnit = 1000
	price := cost{steps: c.bytes / 2, crypto: 2}
	if archive, err := pfx.Parse([]byte(c.text(len(c.arguments) - 1))); err == nil {
		iterations, ofKey := archive.Iterations()
		if withKey {
			iterations += ofKey
		}
		price.crypto += float64(iterations) / iterationsPerUnit
	}
	return price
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
