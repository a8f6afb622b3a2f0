package template

import (
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strings"
	gotemplate "text/template"
)

const htpasswdSHA = "sha"

// failingFunctions replace those of sprig that give the text of their error as their result, which would be stored as a hash, a password or a key.
func failingFunctions(sprig gotemplate.FuncMap) gotemplate.FuncMap {
	const errTooLong safeError = "the password is longer than 72 bytes"
	bcrypt := sprig["bcrypt"].(func(string) string)
	derivePassword := sprig["derivePassword"].(func(uint32, string, string, string, string) string)
	genPrivateKey := sprig["genPrivateKey"].(func(string) string)

	hash := func(password string) (string, error) {
		result := bcrypt(password)
		return onlyIf(strings.HasPrefix(result, "$"), result, errTooLong)
	}
	return gotemplate.FuncMap{
		"bcrypt": hash,
		// sprig's takes no algorithm, and External Secrets Operator's takes any other name than "sha" for bcrypt.
		"htpasswd": func(user, password string, algorithm ...string) (string, error) {
			switch {
			case strings.Contains(user, ":"):
				return "", safeError("the user name has a colon")
			case len(algorithm) > 1:
				return "", safeError(`the arguments are a user name, a password and optionally "bcrypt" or "sha"`)
			case slices.Contains(algorithm, htpasswdSHA):
				sum := sha1.Sum([]byte(password))
				return user + ":{SHA}" + base64.StdEncoding.EncodeToString(sum[:]), nil
			}
			result, err := hash(password)
			return user + ":" + result, err
		},
		"derivePassword": func(counter uint32, kind, password, user, site string) (string, error) {
			result := derivePassword(counter, kind, password, user, site)
			return onlyIf(!strings.Contains(result, " "), result, "the type must be maximum, long, medium, short, basic or pin")
		},
		"genPrivateKey": func(kind string) (string, error) {
			result := genPrivateKey(kind)
			return onlyIf(strings.HasPrefix(result, "-----BEGIN"), result, "the type must be rsa, dsa, ecdsa or ed25519")
		},
	}
}

func onlyIf(succeeded bool, result string, failure safeError) (string, error) {
	if !succeeded {
		return "", failure
	}
	return result, nil
}
