import "@vscode/codicons/dist/codicon.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/home.css";
import "./styles/ticket.css";
import "./styles/pictures.css";
import "./styles/inbox.css";
import "./styles/knowledge.css";
import "./styles/overview.css";
import { createRoot } from "react-dom/client";
import { App } from "./app";

createRoot(document.getElementById("root") ?? document.body).render(<App />);
