package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/chart/download"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// chartSource says where a chart is: at a path in files, or else at ref.
type chartSource struct {
	files *tree.Tree
	// likely is the work tree if nothing stands for the source and the chart's path is there. It may be that source, under a name that nothing ties to it.
	likely   *tree.Tree
	ref      download.Ref
	template chart.Template
	// tracksDigest says that the version gets the digest of an OCIRepository's manifest.
	tracksDigest bool
	// field names the chart in the HelmRelease, and authors may hold secrets that a message would quote.
	field   string
	authors []*Object
	// secretVersion says that the version is not to be shown.
	secretVersion bool
}

type openKey struct {
	files *tree.Tree
	rest  string
}

func (s chartSource) key() openKey {
	return openKey{s.files, fmt.Sprintf("%#v %q %q %v %v", s.ref, s.template.Chart, s.template.ValuesFiles, s.template.IgnoreMissingValuesFiles, s.tracksDigest)}
}

func (w *snapshot) findChart(unit *Unit, release *releasePlan) (skip string, err error) {
	spec, from := release.actual.Spec, &release.from
	*from = chartSource{template: spec.Chart.Spec, field: "spec.chart", authors: []*Object{unit.Definition}}
	from.secretVersion = spec.Chart.Spec.Version != release.twin.Spec.Chart.Spec.Version
	named := func(ref chart.Reference, namespace string) ID {
		return ID{unit.key.Cluster, sourceGroup, ref.Kind, cmp.Or(ref.Namespace, namespace), ref.Name}
	}
	id := named(from.template.SourceRef, unit.key.Namespace)
	if (spec.ChartRef.Name == "") == (from.template.Chart == "") {
		return "", errors.New("spec: exactly one of chart.spec.chart and chartRef.name must be set")
	} else if spec.ChartRef.Name != "" {
		id, from.field = named(spec.ChartRef, unit.key.Namespace), "spec.chartRef"
	}
	if object := w.byKey[id]; id.Kind == "HelmChart" && object != nil && w.source(id, 0).files == nil {
		// What does not parse names no source.
		_ = decode(object.Real.Object["spec"], &from.template)
		id, from.authors = named(from.template.SourceRef, id.Namespace), append(from.authors, object)
		from.secretVersion = object.isSecretAt("spec", "version")
	}

	object, local := w.byKey[id], w.source(id, 0)
	from.authors = append(from.authors, object)
	if at, own := build.Folder(from.template.Chart), w.scan.files; local.files == nil && from.template.Chart != "" && id.Kind != "HelmRepository" &&
		(own.File(at) != nil || own.File(path.Join(at, "Chart.yaml")) != nil) {
		from.likely = own
	}
	switch name := redactSecrets(path.Join(id.Kind, id.Path()), from.authors...); {
	case local.files != nil:
		from.files = local.files
	case object == nil && local.lacks == "":
		release.absent = true
		return fmt.Sprintf("its chart is in %s, which is not in the repository", name), nil
	case id.Kind == "HelmRepository" && from.template.Chart != "":
		from.ref = download.InRepository(object.text("spec", "url"), from.template.Chart, from.template.Version)
	case id.Kind == "OCIRepository" && from.template.Chart == "":
		from.tracksDigest, from.secretVersion, from.ref = true, object.isSecretAt("spec", "ref"), download.Ref{
			URL: object.text("spec", "url"), MediaType: object.text("spec", "layerSelector", "mediaType"), Digest: object.text("spec", "ref", "digest"),
			Version: object.text("spec", "ref", "semver"), Filter: object.text("spec", "ref", "semverFilter"), Tag: object.text("spec", "ref", "tag"),
		}
	default:
		return fmt.Sprintf("no folder stands for %s; map it with --source", cmp.Or(local.lacks, name)), nil
	}
	if from.files == nil {
		from.ref.PlainHTTP, _, _ = unstructured.NestedBool(object.Real.Object, "spec", "insecure")
	}
	if where := from.key().rest; placeholder.Pattern.MatchString(where) || strings.Contains(where, "${") {
		return "where its chart is depends on a value that is not at hand", nil
	}
	return "", nil
}

func (o *Object) isSecretAt(fields ...string) bool {
	actual, _, _ := unstructured.NestedFieldNoCopy(o.Real.Object, fields...)
	twin, _, _ := unstructured.NestedFieldNoCopy(o.twin.Object, fields...)
	return fmt.Sprint(actual) != fmt.Sprint(twin)
}

var errNoDownloads = errors.New("it must be downloaded, which takes --charts")

type downloaded struct {
	download.Archive
	err error
}

// opened is a chart, with the version that helm-controller gives it.
type opened struct {
	*chart.Chart
	version string
	err     error
}

func (c *Charts) download(ctx context.Context, ref download.Ref) downloaded {
	if c.Downloads == nil {
		return downloaded{err: errNoDownloads}
	}
	return c.archives.get(ref, func() (result downloaded) {
		result.Archive, result.err = c.Downloads.Get(ctx, ref)
		return result
	})
}

func (c *Charts) open(ctx context.Context, from chartSource) opened {
	return c.opened.get(from.key(), func() opened {
		if from.files != nil {
			return c.openFolder(ctx, from)
		}
		archive := c.download(ctx, from.ref)
		if archive.err != nil {
			return opened{err: archive.err}
		}
		found, err := chart.FromArchive(archive.Content)
		if err == nil {
			found, err = found.WithValuesFiles(from.template, found.ReadFile)
		}
		if err != nil {
			return opened{err: err}
		}
		result := opened{Chart: found, version: found.Version}
		if own, err := semver.NewVersion(found.Version); from.tracksDigest && err == nil {
			if tag, err := semver.NewVersion(strings.ReplaceAll(archive.Tag, "_", "+")); err == nil && !tag.Equal(own) {
				return opened{err: fmt.Errorf("the tag %s holds the version %s, which helm-controller refuses", archive.Tag, found.Version)}
			}
			// Hexadecimal digits are valid there.
			tracked, _ := own.SetMetadata(archive.Manifest.Encoded()[:12])
			result.version = tracked.String()
		}
		return result
	})
}

func (c *Charts) openFolder(ctx context.Context, from chartSource) opened {
	folder := build.Folder(from.template.Chart)
	if tops, _ := fs.ReadDir(from.files, "."); from.template.Chart == "" && len(tops) == 1 && tops[0].Name() != "Chart.yaml" {
		// An artifact has its chart in one folder, as a package has.
		folder = tops[0].Name()
	}
	found, err := chart.FromSource(from.files, folder, func(repository, name, version string) ([]byte, error) {
		archive := c.download(ctx, download.InRepository(repository, name, version))
		return archive.Content, archive.err
	})
	if err == nil {
		found, err = found.WithValuesFiles(from.template, func(name string) ([]byte, bool) {
			content, err := from.files.ReadFile(name)
			return content, err == nil
		})
	}
	if err != nil {
		return opened{err: err}
	}
	return opened{Chart: found, version: found.Version}
}
