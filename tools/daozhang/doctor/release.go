package doctor

import (
	"context"

	"daozhang"
)

func (p *patient) checkVersion() Check {
	const t = topic("version")
	switch p.Data.Version {
	case "":
		return t.ok("0.2.0 or earlier, which do not name their version")
	case daozhang.Unstamped:
		return t.ok("not named, since the template did not come from make deploy or make dist")
	}
	return t.ok("%s", p.Data.Version)
}

// checkRestore says nothing of a stack with no restore under way. A ledger that cannot be read fails other checks.
func (p *patient) checkRestore(ctx context.Context) Checks {
	if restoring, _ := p.Data.Restoring(ctx); !restoring {
		return nil
	}
	return Checks{topic("restore").fail("run daozhang restore DIR "+p.Flags+" again, and send no traffic until it is done", "a restore has begun and not finished")}
}
