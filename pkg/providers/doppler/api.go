package doppler

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/storehttp"
)

const secretsPath = "/v3/configs/config/secrets"

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not one of Doppler's")

type api struct{ bearer.API }

// explain adds Doppler's own message.
func explain(request bearer.Request, err error) error {
	status := storehttp.StatusOf(err)
	if status.Code == 0 {
		return err
	}
	var answer struct{ Messages []string }
	// The refusal of a value may quote any part of it.
	if json.Unmarshal(status.Body, &answer) == nil && (!request.Changes || !isRefusedContent(status)) {
		status.Message = strings.Join(answer.Messages, "; ")
	}
	status.Server = "Doppler"
	return status.Err(request.Private...)
}

func isRefusedContent(status storehttp.StatusError) bool {
	return status.Code == http.StatusBadRequest || status.Code == http.StatusConflict || status.Code == http.StatusUnprocessableEntity
}
