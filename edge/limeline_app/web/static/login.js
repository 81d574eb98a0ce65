import { $, action, post } from "./page.js";

$("login").onsubmit = action(async () => {
  await post("/login", { password: $("password").value });
  location.assign("/");
});
