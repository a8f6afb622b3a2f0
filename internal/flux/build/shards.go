package build

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

const (
	// A build is split if it has minFolders folders or minEntries entries, into shards of at most maxShard entries.
	minFolders, minEntries, maxShard = 4, 64, 16
	shardsPerCore                    = 8
)

var (
	errNotIndependent = errors.New("the entries may depend on one another")
	hashSuffix        = regexp.MustCompile(`-[a-z0-9]{10}$`)
)

// shard is the run of some of an overlay's entries.
type shard struct {
	files   *view
	objects []*unstructured.Unstructured
}

// runSharded builds the entries of a wide overlay apart, such as those of a parent with hundreds of Kustomizations. kustomize uses
// one core, and takes time in the square of the objects. It reports false unless one run is sure to give the same.
func runSharded(ctx context.Context, input Input, root overlay, whole *decrypter) ([]*unstructured.Unstructured, []string, bool) {
	entries := root.file.Resources
	if input.AllowRemoteBases || !actsOnEachObject(&root.file) || !isWide(input.Files, path.Dir(root.name), entries) {
		return nil, nil, false
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var shards []*shard
	for part := range slices.Chunk(entries, min(1+len(entries)/(shardsPerCore*runtime.GOMAXPROCS(0)), maxShard)) {
		file, own := root.file, *whole
		file.Resources, own.secrets, own.origins = part, &secrets{}, origins{}
		content, err := yaml.Marshal(file)
		next := &shard{files: newView(ctx, input, overlay{name: root.name, content: content}, &own)}
		shards = append(shards, next)
		group.Go(func() error { return cmp.Or(err, next.run()) })
	}
	if group.Wait() != nil {
		return nil, nil, false
	}

	var objects []*unstructured.Unstructured
	read, names := map[string]bool{}, map[string]*shard{}
	for _, shard := range shards {
		for _, object := range shard.objects {
			// kustomize refuses two of one name before it adds a hash, and takes no namespace for the default one.
			name := path.Join(object.GetKind(), cmp.Or(object.GetNamespace(), "default"), hashSuffix.ReplaceAllString(object.GetName(), ""))
			if !isSecret(object) && object.GetKind() != "ConfigMap" {
				name += "/" + object.GetName()
			}
			if cmp.Or(names[name], shard) != shard {
				return nil, nil, false
			}
			names[name] = shard
		}
		objects = append(objects, shard.objects...)
		maps.Copy(read, shard.files.read)
	}
	for _, shard := range shards {
		own := shard.files.decrypter
		whole.secrets.decrypted = append(whole.secrets.decrypted, own.secrets.decrypted...)
		maps.Copy(whole.origins, own.origins)
		whole.opened, whole.leftOut, whole.locked = whole.opened || own.opened, whole.leftOut || own.leftOut, cmp.Or(whole.locked, own.locked)
	}
	return objects, slices.Sorted(maps.Keys(read)), true
}

func (s *shard) run() (err error) {
	defer func() {
		// The one run that follows reports it.
		if recover() != nil {
			err = errNotIndependent
		}
	}()
	s.objects, err = runShared(s.files)
	if err == nil && (s.files.links || len(s.files.undecrypted) > 0 || slices.ContainsFunc(s.objects, mayRefer)) {
		return errNotIndependent
	}
	return err
}

// actsOnEachObject reports whether a file only has settings that treat each object by itself.
func actsOnEachObject(file *types.Kustomization) bool {
	rest := *file
	rest.TypeMeta, rest.MetaData, rest.GeneratorOptions, rest.BuildMetadata = types.TypeMeta{}, nil, nil, nil
	rest.Resources, rest.Patches, rest.Images, rest.Labels, rest.CommonAnnotations = nil, nil, nil, nil, nil
	rest.Namespace, rest.NamePrefix, rest.NameSuffix = "", "", ""
	return rest.CheckEmpty() != nil && !slices.ContainsFunc(file.Patches, func(patch types.Patch) bool { return patch.Target == nil })
}

func isWide(files fs.FS, folder string, entries []string) bool {
	folders := 0
	for _, entry := range entries {
		if info, err := fs.Stat(files, path.Join(folder, entry)); err == nil && info.IsDir() {
			folders++
		}
	}
	return folders >= minFolders || len(entries) >= minEntries
}

// mayRefer reports whether kustomize may know of fields in which the object names another, and so follow a renaming.
func mayRefer(object *unstructured.Unstructured) bool {
	switch kind := object.GroupVersionKind(); {
	case kind.Group == "":
		return !slices.Contains([]string{"Namespace", "ConfigMap", "Secret"}, kind.Kind)
	case !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io"):
		return true
	default:
		// kustomize's own table matches these by their kind alone, in any group.
		return slices.Contains(referrers, kind.Kind)
	}
}

var referrers = strings.Fields(`APIService ClusterRole ClusterRoleBinding CronJob DaemonSet Deployment HorizontalPodAutoscaler Ingress Job
	MutatingWebhookConfiguration Node PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicaSet ReplicationController Role RoleBinding
	Service ServiceAccount StatefulSet StorageClass ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`)
