package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/examples"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

func serveExampleRepository() (url string, stop func(), err error) {
	git := gitserver.New()
	if err := sandbox.PushExamples(git); err != nil {
		git.Close()
		return "", nil, err
	}
	server := httptest.NewServer(git)
	stop = func() {
		server.Close()
		git.Close()
	}
	return server.URL + "/" + sandbox.ExampleRepository + ".git", stop, nil
}

func loadExampleSets(ctx context.Context, config *rest.Config, repoURL string) error {
	files, err := sandbox.ReadExamples("sets")
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	if err := sandbox.CreateHome(ctx, c, namespace); err != nil {
		return err
	}
	for name, content := range files {
		if err := sandbox.ApplyYAML(ctx, c, namespace, strings.ReplaceAll(string(content), examples.RepoURL, repoURL)); err != nil {
			return fmt.Errorf("examples/sets/%s: %w", name, err)
		}
	}
	return nil
}
