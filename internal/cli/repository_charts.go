package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"inlay.dev/inlay/internal/offline/chart"
	"inlay.dev/inlay/internal/offline/chart/download"
	"inlay.dev/inlay/internal/offline/repo"
)

// chartFlags say whether and how HelmReleases are rendered.
type chartFlags struct {
	enabled, refresh   bool
	cache, kubeVersion string
	apis               []string
	timeout            time.Duration
}

func addChartFlags(flags *pflag.FlagSet) *chartFlags {
	f := &chartFlags{}
	flags.BoolVar(&f.enabled, "charts", false, "render HelmReleases, and download the charts that are not in the cache")
	flags.StringVar(&f.cache, "chart-cache", "", "the `DIR` for downloaded charts; the default is inlay/charts in the user's cache")
	flags.BoolVar(&f.refresh, "refresh-charts", false, "ask again which chart each version, range and tag leads to")
	flags.StringVar(&f.kubeVersion, "kube-version", "", "the Kubernetes `VERSION` that charts see")
	flags.StringSliceVar(&f.apis, "api-versions", nil, "what charts see as served beside the repository's CRDs, as `GROUP/VERSION[/KIND]`")
	flags.DurationVar(&f.timeout, "chart-timeout", chart.DefaultTimeout, "how long the templates of one release may run")
	return f
}

// load gives nil without --charts, and for a command that has no such flag.
func (f *chartFlags) load(command *cobra.Command) (*repo.Charts, error) {
	if f == nil {
		return nil, nil
	}
	if !f.enabled {
		for _, name := range []string{"chart-cache", "refresh-charts", "kube-version", "api-versions", "chart-timeout"} {
			if command.Flags().Changed(name) {
				return nil, usagef("--%s needs --charts", name)
			}
		}
		return nil, nil
	}
	if f.kubeVersion != "" && chart.CheckKubeVersion(f.kubeVersion) != nil {
		return nil, usagef("--kube-version: must be like 1.34 or 1.34.3")
	}
	if f.timeout <= 0 {
		return nil, usagef("--chart-timeout: must be more than 0")
	}
	options := download.Options{Cache: f.cache, Refresh: f.refresh}
	if options.Cache == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			return nil, usagef("--chart-cache must be given, since %v", err)
		}
		options.Cache = filepath.Join(home, "inlay", "charts")
	}
	if out := command.ErrOrStderr(); isTerminal(out) {
		options.Progress = func(done, started int) {
			if _, _ = fmt.Fprint(out, "\r\x1b[K"); done < started {
				_, _ = fmt.Fprintf(out, "Downloading charts: %d of %d", done, started)
			}
		}
	}
	return &repo.Charts{Downloads: download.New(options), KubeVersion: f.kubeVersion, APIs: f.apis, Timeout: f.timeout}, nil
}

// withReleases adds to a Unit the HelmReleases that it applies.
func withReleases(unit *repo.Unit, all []*repo.Unit) []*repo.Unit {
	return slices.DeleteFunc(slices.Clone(all), func(other *repo.Unit) bool { return other != unit && (other.Parent != unit || !other.IsRelease()) })
}

// remarkUnrendered keeps a list of images from passing for a whole one.
func remarkUnrendered(command *cobra.Command, repository *repo.Repository) {
	if releases := repository.Releases(); len(releases) > 0 && releases[0].Unit == nil {
		command.PrintErrln("note: the images of HelmReleases are left out; --charts renders those")
	}
}
