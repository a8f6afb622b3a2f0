package notify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

const (
	// eventGridHeader is on each request of Azure Event Grid, which cannot be told what body to send.
	eventGridHeader    = "Aeg-Event-Type"
	eventGridHandshake = "SubscriptionValidation"
	maxValidationCode  = 128
)

// A parser's own error could quote a value.
var (
	errBody   = errors.New(`the body must be one JSON object with the text "key", optionally "store", and no other field`)
	errEvents = errors.New("the body must be an array of Key Vault events in the Event Grid schema")
)

// parseRequest reads Inlay's own format. store is the URL's, which the body's overrides.
func parseRequest(body []byte, store string) ([]Change, error) {
	var request struct {
		Key   string `json:"key"`
		Store string `json:"store"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if !json.Valid(body) || decoder.Decode(&request) != nil {
		return nil, errBody
	}
	change, err := parseChange(request.Key, cmp.Or(request.Store, store))
	return []Change{change}, err
}

type gridEvent struct {
	EventType, Subject string
	Data               struct{ ObjectName, ValidationCode string }
}

// parseEvents passes over the events that tell of no new version, since Event Grid would count a refusal as a failed delivery.
func parseEvents(body []byte, store string) (changes []Change, _ error) {
	var events []gridEvent
	if json.Unmarshal(body, &events) != nil || len(events) == 0 {
		return nil, errEvents
	}
	for _, event := range events {
		if event.EventType == "" {
			return nil, errEvents
		}
		if strings.HasPrefix(event.EventType, "Microsoft.KeyVault.") && strings.HasSuffix(event.EventType, "NewVersionCreated") {
			change, err := parseChange(cmp.Or(event.Data.ObjectName, event.Subject), store)
			if err != nil {
				return nil, err
			}
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// answerHandshake gives the body by which an endpoint agrees to a subscription.
func answerHandshake(body []byte) ([]byte, error) {
	var events []gridEvent
	if json.Unmarshal(body, &events) != nil || len(events) != 1 || events[0].EventType != "Microsoft.EventGrid.SubscriptionValidationEvent" {
		return nil, errors.New("the body must be an array of one SubscriptionValidationEvent")
	}
	code := events[0].Data.ValidationCode
	if code == "" || len(code) > maxValidationCode {
		return nil, errors.New("data.validationCode: must have 1 to 128 bytes")
	}
	return json.Marshal(map[string]string{"validationResponse": code})
}
