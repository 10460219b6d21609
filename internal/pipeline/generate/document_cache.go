package generate

import (
	"crypto/sha256"
	"sync"

	"k8s.io/utils/lru"
)

// documentCacheBytes bounds the estimated memory of cached documents.
const documentCacheBytes = 64 << 20

// documentCache spares the parsing of unchanged files, in any commit. Its key is the content, so a caller gets only
// what it has read with its own credential. The zero value is ready for use.
type documentCache struct {
	mutex   sync.Mutex
	entries *lru.Cache
	bytes   int
}

type documentKey struct {
	digest   [sha256.Size]byte
	maxBytes int64
}

type parsedDocument struct {
	doc *document
	err error
}

// weight estimates the memory of maps and interfaces from the length of their JSON.
func (p parsedDocument) weight() int {
	const entryBytes, bytesPerJSONByte = 512, 10
	if p.err != nil {
		return entryBytes + len(p.err.Error())
	}
	return entryBytes + bytesPerJSONByte*p.doc.size
}

func (c *documentCache) parse(data []byte, maxBytes int64) (*document, error) {
	key := documentKey{sha256.Sum256(data), maxBytes}
	parsed, ok := c.get(key)
	if !ok {
		parsed.doc, parsed.err = parseDocument(data, maxBytes)
		c.add(key, parsed)
	}
	return parsed.doc, parsed.err
}

func (c *documentCache) get(key documentKey) (parsedDocument, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil {
		c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) { c.bytes -= value.(parsedDocument).weight() })
	}
	value, _ := c.entries.Get(key)
	parsed, ok := value.(parsedDocument)
	return parsed, ok
}

func (c *documentCache) add(key documentKey, parsed parsedDocument) {
	if parsed.weight() > documentCacheBytes/2 {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, parsed)
	for c.bytes += parsed.weight(); c.bytes > documentCacheBytes; {
		c.entries.RemoveOldest()
	}
}
