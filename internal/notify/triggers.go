package notify

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/argoproj/notifications-engine/pkg/triggers"
	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
	"sigs.k8s.io/yaml"
)

// trigger is one of ours, or several joined by |.
type trigger uint8

const (
	onFailed trigger = 1 << iota
	onRecovered
	onRolledOut
	onApprovalNeeded
	onDeletionsHeld
	onGateFailed
	onRolledBack
)

const triggerPrefix = "on-appset-"

var triggerNames = []string{
	"on-appset-failed", "on-appset-recovered", "on-appset-rolled-out", "on-appset-approval-needed", "on-appset-deletions-held",
	"on-appset-gate-failed", "on-appset-rolled-back",
}

// triggerNamed returns zero for one of Argo CD's own.
func triggerNamed(name string) trigger {
	if at := slices.Index(triggerNames, name); at >= 0 {
		return 1 << at
	}
	return 0
}

func (t trigger) String() string { return triggerNames[bits.TrailingZeros8(uint8(t))] }

// template is the name under which the ConfigMap may replace the trigger's message.
func (t trigger) template() string { return t.String()[len("on-"):] }

// condition is an element of an overridden trigger. The engine's own evaluation would only log an error in it.
type condition struct {
	when *vm.Program
	send []string
}

func parseConditions(definition string) ([]condition, error) {
	var written []triggers.Condition
	if err := yaml.Unmarshal([]byte(definition), &written); err != nil {
		return nil, err
	}
	var conditions []condition
	for _, c := range written {
		if c.When == "" {
			return nil, errors.New("a condition has no when")
		}
		program, err := expr.Compile(c.When)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, condition{program, c.Send})
	}
	return conditions, nil
}

// choose returns the templates of the first condition that holds. After an error the notice is wanted as it is built in.
func (s *settings) choose(n *notice) (templates []string, wanted bool, err error) {
	conditions := s.triggers[n.trigger]
	for _, c := range conditions {
		result, err := expr.Run(c.when, s.variables(n, verbatim, verbatim))
		if err != nil {
			return nil, true, fmt.Errorf("trigger.%s: %w", n.trigger, err)
		}
		if holds, _ := result.(bool); holds {
			return c.send, true, nil
		}
	}
	return nil, len(conditions) == 0, nil
}
