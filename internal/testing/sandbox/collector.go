package sandbox

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
)

const (
	collectorWorkers = 4
	// discoveryPeriod is how long the garbage collector may take to notice a new CRD.
	discoveryPeriod = 2 * time.Second
)

func startGarbageCollector(config *rest.Config) (stop func(), err error) {
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(clientset.Discovery()))
	factory := informerfactory.NewInformerFactory(
		informers.NewSharedInformerFactory(clientset, 0), metadatainformer.NewSharedInformerFactory(metadataClient, 0))
	started := make(chan struct{})
	close(started)

	ctx, cancel := context.WithCancel(context.Background())
	collector, err := garbagecollector.NewGarbageCollector(
		ctx, clientset, metadataClient, mapper, garbagecollector.DefaultIgnoredResources(), factory, started)
	if err != nil {
		cancel()
		return nil, err
	}
	var running sync.WaitGroup
	running.Go(func() { collector.Run(ctx, collectorWorkers, discoveryPeriod) })
	running.Go(func() { collector.Sync(ctx, clientset.Discovery(), discoveryPeriod) })
	return func() {
		cancel()
		running.Wait()
	}, nil
}
