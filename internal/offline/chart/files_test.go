package chart_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/chart"
)

const chartFile = "{apiVersion: v2, name: a, version: 1.0.0}"

// pack takes names and contents in turns.
func pack(t *testing.T, entries ...string) string {
	var archive bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	require.NoError(t, err)
	writer := tar.NewWriter(zipped)
	for i := 0; i < len(entries); i += 2 {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: entries[i], Size: int64(len(entries[i+1]))}))
		_, err := writer.Write([]byte(entries[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	require.NoError(t, zipped.Close())
	return archive.String()
}

func TestAnArchiveIsLimited(t *testing.T) {
	part, nested := pack(t, "b/zeros", string(make([]byte, 35<<20))), pack(t, "a/Chart.yaml", chartFile)
	for range 12 {
		nested = pack(t, "a/Chart.yaml", chartFile, "a/charts/a.tgz", nested)
	}
	for _, test := range [][2]string{
		{"<html>", "no gzip archive"},
		{part[:len(part)/2], "damaged"},
		{pack(t, "a/values.yaml", ""), "no Chart.yaml"},
		{pack(t, "a/../../b", ""), "outside the chart's folder"},
		{pack(t, "/a/b", ""), "outside the chart's folder"},
		{pack(t, `a\..\..\b`, ""), "outside the chart's folder"},
		{pack(t, "a/charts/1.tgz", part, "a/charts/2.tgz", part, "a/charts/3.tgz", part), "larger than the limit"},
		{nested, "nested more than"},
	} {
		_, err := chart.FromArchive([]byte(test[0]))
		assert.ErrorContains(t, err, test[1])
	}
}

func TestADependencyStaysInItsSource(t *testing.T) {
	for repository, want := range map[string]string{"file://../../outside": "the source has no", "@alias": "no URL"} {
		_, err := chart.FromSource(fstest.MapFS{"a/Chart.yaml": {Data: []byte("{name: a, dependencies: [{name: b, repository: '" + repository + "'}]}")}}, "a", nil)
		require.ErrorContains(t, err, want)
	}
	_, err := chart.FromSource(fstest.MapFS{"a/Chart.yaml": {Data: []byte("{name: a, version: 1.0.0, dependencies: [{name: a, version: 1.0.0, repository: 'file://.'}]}")}}, "a", nil)
	assert.NoError(t, err, "one that names itself ends")
}
