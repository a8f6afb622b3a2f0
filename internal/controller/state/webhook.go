package state

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/staterules"
)

const (
	maxAnswerBytes = 1 << 20
	maxHeaderBytes = 64 << 10
)

type webhook struct {
	url    string
	client *http.Client
}

func newWebhook(spec *staterules.Webhook) *webhook {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: spec.Roots}
	transport.MaxResponseHeaderBytes = maxHeaderBytes
	return &webhook{url: spec.URL, client: &http.Client{
		Transport:     transport,
		Timeout:       spec.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// ask gives an answer with exactly one field. An error completes "the webhook", and quotes neither the URL nor the answer.
func (w *webhook) ask(ctx context.Context, object *unstructured.Unstructured) (datapiov1.ResponseSpec, error) {
	status, body, err := w.post(ctx, datapiov1.StateReconciliationRequest{
		TypeMeta: metav1.TypeMeta{APIVersion: datapiov1.GroupVersion.String(), Kind: datapiov1.RequestKind},
		Spec:     datapiov1.RequestSpec{Object: withoutSecretValues(object).Object},
	})
	if withURL, hasURL := errors.AsType[*url.Error](err); hasURL {
		err = withURL.Err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("did not answer within %s", w.client.Timeout)
	case err != nil:
		err = fmt.Errorf("call failed: %w", redact.New(nil, object.Object).Error(err))
	case status/100 == 3:
		err = fmt.Errorf("answered with a redirect (%d), which is not followed", status)
	case status/100 != 2:
		err = fmt.Errorf("answered with status %d", status)
	case len(body) > maxAnswerBytes:
		err = errors.New("answered with more than 1 MiB")
	default:
		return parseAnswer(body)
	}
	return datapiov1.ResponseSpec{}, err
}

func (w *webhook) post(ctx context.Context, question datapiov1.StateReconciliationRequest) (status int, body []byte, err error) {
	text, err := json.Marshal(question)
	if err != nil {
		return 0, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(text))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	response, err := w.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	return response.StatusCode, body, err
}

func parseAnswer(body []byte) (datapiov1.ResponseSpec, error) {
	var answer datapiov1.StateReconciliationResponse
	duplicates, err := kjson.UnmarshalStrict(body, &answer, kjson.DisallowDuplicateFields)
	switch {
	case err != nil || len(duplicates) > 0:
		err = errors.New("answered with malformed JSON, a repeated key or a field of the wrong type")
	case answer.GroupVersionKind() != datapiov1.GroupVersion.WithKind(datapiov1.ResponseKind):
		err = fmt.Errorf("must answer with apiVersion %s and kind %s", datapiov1.GroupVersion, datapiov1.ResponseKind)
	case (answer.Spec.Delete == nil) == (answer.Spec.Patch == nil):
		err = errors.New("must answer with exactly one of spec.delete and spec.patch")
	case answer.Spec.Patch != nil:
		if err = staterules.CheckPatch(answer.Spec.Patch); err != nil {
			err = fmt.Errorf("answered with a bad spec.patch: %w", err)
		}
	}
	return answer.Spec, err
}
