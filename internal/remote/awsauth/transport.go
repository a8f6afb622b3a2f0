package awsauth

import (
	"bytes"
	"io"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"inlay.dev/inlay/internal/remote/storehttp"
)

// sender refuses an empty answer, which the SDK would read as an empty list.
type sender struct{ storehttp.Client }

func (s sender) Do(request *http.Request) (*http.Response, error) {
	response, err := s.Client.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 == 2 && len(bytes.TrimSpace(body)) == 0 {
		return nil, ErrUnreadable
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// errorCode finds the code in the JSON of most services, and in the XML of STS.
var errorCode = regexp.MustCompile(`(?:"__type"\s*:\s*"(?:[^"#]*#)?|<Code>)(\w+)`)

// isThrottling knows the errors with which AWS answers 400 where others answer 429.
func isThrottling(answer *storehttp.StatusError) bool {
	match := errorCode.FindSubmatch(answer.Body)
	if match == nil {
		return false
	}
	_, throttles := retry.DefaultThrottleErrorCodes[string(match[1])]
	return throttles
}
