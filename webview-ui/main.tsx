import "@vscode/codicons/dist/codicon.css";
import "./board.css";
import { createRoot } from "react-dom/client";
import { App } from "./app";

createRoot(document.getElementById("root") ?? document.body).render(<App />);
