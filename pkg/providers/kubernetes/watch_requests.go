package kubernetes

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/remote/storehttp"
)

const (
	// watchLifetime has the server look at the token and the rights again.
	watchLifetime = 5 * time.Minute
	// maxEventSize is above the most that a server stores of one object.
	maxEventSize = 4 << 20
)

// versioned is all that is decoded of an object. Its annotations could hold its data.
type versioned struct {
	Kind     string
	Metadata struct{ Name, ResourceVersion, Continue string }
}

// metadataRequest has the server leave the Secrets' data out.
func (s *store) metadataRequest(kind, name string, options metav1.ListOptions) *rest.Request {
	if name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	return s.client.Get().Namespace(s.namespace).Resource(secretsResource).VersionedParams(&options, scheme.ParameterCodec).
		SetHeader("Accept", "application/json;as="+kind+";g=meta.k8s.io;v=v1")
}

// listVersions gives the resourceVersion from which to watch.
func (s *store) listVersions(ctx context.Context, name string, seen observer) (string, error) {
	const kind = "PartialObjectMetadataList"
	listed, options := map[string]string{}, metav1.ListOptions{Limit: pageSize}
	for range maxVersions / pageSize {
		var page struct {
			versioned
			Items []versioned
		}
		if err := s.send(ctx, s.metadataRequest(kind, name, options), &page); err != nil {
			return "", err
		}
		for _, item := range page.Items {
			listed[item.Metadata.Name] = item.Metadata.ResourceVersion
			if !item.isPlausible() {
				return "", errUnreadable
			}
		}
		if page.Kind != kind || page.Metadata.ResourceVersion == "" || len(listed) > maxVersions {
			return "", errUnreadable
		}
		if options.Continue = page.Metadata.Continue; options.Continue == "" {
			seen.list(name, listed)
			return page.Metadata.ResourceVersion, nil
		}
	}
	// It is left to polling, as if the rights were lacking.
	return "", storehttp.StatusError{Code: http.StatusForbidden}.Err()
}

// isPlausible bounds what is remembered of an object.
func (v versioned) isPlausible() bool {
	return len(v.Metadata.Name) <= maxNameLength && v.Metadata.ResourceVersion != "" && len(v.Metadata.ResourceVersion) <= maxVersionLength
}

// watchFrom gives the resourceVersion at which to go on, or none if it takes a new list.
func (s *store) watchFrom(ctx context.Context, name, version string, seen observer) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime+storehttp.RequestTimeout)
	defer cancel()
	request := s.metadataRequest("PartialObjectMetadata", name, metav1.ListOptions{
		Watch: true, ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchLifetime.Seconds())),
	})
	if _, err := s.authorize(ctx, request); err != nil {
		return version, err
	}
	body, err := request.MaxRetries(0).Stream(storehttp.AsStream(logr.NewContext(ctx, logr.Discard())))
	if failure, isAnswer := errors.AsType[*apierrors.StatusError](err); isAnswer {
		return "", storehttp.StatusError{Code: int(failure.Status().Code)}.Err()
	} else if err != nil {
		return version, err
	}
	defer body.Close()

	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventSize)
	for lines.Scan() {
		var event struct {
			Type   watch.EventType
			Object versioned
		}
		// An error event mostly says that the version is too old.
		if json.Unmarshal(lines.Bytes(), &event) != nil || event.Type == watch.Error || !event.Object.isPlausible() {
			return "", errUnreadable
		}
		switch version = event.Object.Metadata.ResourceVersion; event.Type {
		case watch.Added, watch.Modified:
			seen.event(event.Object.Metadata.Name, version)
		case watch.Deleted:
			seen.event(event.Object.Metadata.Name, "")
		}
	}
	if err := lines.Err(); err != nil {
		return "", err
	}
	return version, nil
}
