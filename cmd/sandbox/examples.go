package main

import (
	"context"
	"net/http/httptest"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	if err := sandbox.CreateHome(ctx, c, namespace); err != nil {
		return err
	}
	return sandbox.ApplyExampleSets(ctx, c, namespace, repoURL)
}
