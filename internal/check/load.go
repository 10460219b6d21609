package check

import (
	"context"
	"path/filepath"

	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
)

// loader turns files into inputs: through Helm, through Kustomize, or as they are.
type loader struct {
	*session
	// at is nil on the side of the head.
	at *base
	in *inputs
}

func (s *session) load(ctx context.Context, files []file, at *base) (*inputs, error) {
	l := &loader{session: s, at: at, in: &inputs{allowUnknownFields: s.options.AllowUnknownFields}}
	overlays := newOverlays(files)
	l.in.tops = overlays.tops
	rendered := map[string]bool{}
	for _, f := range files {
		var err error
		switch chart := chartOf(f); {
		case f.outside:
			l.in.skip(SeverityNotChecked, Location{File: f.name}, "this is a symbolic link that leads out of the checkout, and is not read")
		case chart != "":
			if !rendered[realPath(chart)] {
				rendered[realPath(chart)] = true
				err = l.renderChart(ctx, f.folder, chart)
			}
		case f.folder != nil && kustomize.IsFile(f.name):
			if k := overlays.toBuild(f); k != nil {
				err = l.build(ctx, k)
			}
		case f.named:
			l.in.addFile(f)
		case f.content == nil || overlays.uses(f.name):
		case overlays.encloses(f.name) && isPartialSet(f):
			l.in.report(SeverityNotChecked, Location{File: f.name}, "this looks like a patch, but no kustomization among the inputs uses it")
		default:
			l.in.addFile(f)
		}
		if err != nil {
			return nil, err
		}
	}
	return l.in, l.checkValuesUsed(rendered)
}

// isPartialSet reports whether a file has nothing but sets that lack a main part.
func isPartialSet(f file) bool {
	objects, problems := manifest.Parse(f.name, f.content)
	for _, object := range objects {
		isWhole := object.Has("spec.generators") && object.Has("spec.template.spec")
		if object.Kind != kindSet || isWhole {
			return false
		}
	}
	return len(objects) > 0 && len(problems) == 0
}

func joinPath(directory, name string) string {
	if filepath.IsAbs(name) {
		return filepath.ToSlash(name)
	}
	return filepath.ToSlash(filepath.Join(directory, name))
}
