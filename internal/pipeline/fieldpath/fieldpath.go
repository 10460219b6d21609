// Package fieldpath lets an error or a warning say what it is about, so that nobody has to take its message apart.
package fieldpath

import "errors"

// Place is a field of a set, a field of its template, or a line of a Git file. The zero value is nowhere in particular.
type Place struct {
	// SetField is a path in the set, such as spec.templatePatch.
	SetField string
	// TemplateField is a path in the Application, such as spec.project. The set's template or a generator's has it.
	TemplateField string
	// File is a path in a Git repository.
	File string
	// Line counts from 1 in File, and is 0 where it is not known.
	Line int
}

// InSet returns the place of a field of the set.
func InSet(path string) Place { return Place{SetField: path} }

// InTemplate returns the place of a field of the Application.
func InTemplate(path string) Place { return Place{TemplateField: path} }

// Warning is a probable mistake, and where it is.
type Warning struct {
	Message string
	Place   Place
}

type placedError struct {
	error
	place Place
}

func (e placedError) Unwrap() error { return e.error }

// Wrap returns an error with the same message and causes that is at this place. It returns nil for nil.
func (p Place) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return placedError{err, p}
}

// Of returns the place that an error was last given.
func Of(err error) Place {
	placed, _ := errors.AsType[placedError](err)
	return placed.place
}
