// zod reads its settings when a schema is defined, so the command line imports this module first.
import * as z from "zod";

// zod would compile each schema at its first use, which takes longer than all of a command's uses of it.
z.config({ jitless: true });
