package chart

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"inlay.dev/inlay/internal/offline/placeholder"
)

const maxRandom = 1 << 20

// certificate has the fields of Sprig's.
type certificate struct{ Cert, Key string }

// steadyFunctions replace those whose results differ from run to run. A salted result still follows its input, so that a diff sees it change.
var steadyFunctions = func() template.FuncMap {
	now := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	repeat := func(text string) func(int) string {
		return func(count int) string {
			count = min(max(count, 0), maxRandom)
			return strings.Repeat(text, count/len(text)+1)[:count]
		}
	}
	salted := func(name string, inputs ...string) string {
		return fmt.Sprintf("%s_%.8x", placeholder.For(name), sha256.Sum256(fmt.Appendf(nil, "%q", inputs)))
	}
	sprigDate := sprig.TxtFuncMap()["dateInZone"].(func(string, any, string) string)
	dateInZone := func(layout string, date any, zone string) string {
		switch date.(type) {
		case time.Time, *time.Time, int, int32, int64:
		default:
			date = now
		}
		return sprigDate(layout, date, strings.Replace(zone, "Local", "UTC", 1))
	}
	functions := template.FuncMap{
		"now":            func() time.Time { return now },
		"ago":            func(any) string { return "0s" },
		"date":           func(layout string, date any) string { return dateInZone(layout, date, "UTC") },
		"htmlDate":       func(date any) string { return dateInZone(time.DateOnly, date, "UTC") },
		"htmlDateInZone": func(date any, zone string) string { return dateInZone(time.DateOnly, date, zone) },
		"dateInZone":     dateInZone,
		"date_in_zone":   dateInZone,

		"randAlphaNum": repeat("random"),
		"randAlpha":    repeat("random"),
		"randAscii":    repeat("random"),
		"randNumeric":  repeat("1234567890"),
		"randBytes":    func(count int) string { return base64.StdEncoding.EncodeToString([]byte(repeat("random")(count))) },
		"randInt":      func(least, _ int) int { return least },
		"shuffle":      func(text string) string { return text },
		"uuidv4":       func() string { return "00000000-0000-4000-8000-000000000000" },

		"bcrypt":        func(password string) string { return salted("bcrypt", password) },
		"htpasswd":      func(user, password string) string { return user + ":" + salted("htpasswd", password) },
		"encryptAES":    func(password, text string) string { return salted("encryptAES", password, text) },
		"genPrivateKey": func(string) string { return placeholder.For("key") },

		// Sprig gives these two in Go's random order.
		"keys": func(dictionaries ...map[string]any) []string {
			keys := []string{}
			for _, dictionary := range dictionaries {
				keys = append(keys, slices.Sorted(maps.Keys(dictionary))...)
			}
			return keys
		},
		"values": func(dictionary map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dictionary)) {
				values = append(values, dictionary[key])
			}
			return values
		},
	}
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		functions[name] = func(...any) certificate { return certificate{placeholder.For("certificate"), placeholder.For("key")} }
		functions[name+"WithKey"] = functions[name]
	}
	return functions
}()
